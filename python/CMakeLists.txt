# Copies the package, and the peer that is written on it, to where a worker looks for them.
set(copies)
function(assay_copy_python from to)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${from} ${from}/*.py ${from}/py.typed)
  foreach(file IN LISTS files)
    add_custom_command(OUTPUT ${to}/${file} DEPENDS ${from}/${file}
      COMMAND ${CMAKE_COMMAND} -E copy ${from}/${file} ${to}/${file})
    list(APPEND copies ${to}/${file})
  endforeach()
  set(copies ${copies} PARENT_SCOPE)
endfunction()

set(folder ${ASSAY_TREE}/lib/assay/python)
assay_copy_python(${CMAKE_CURRENT_SOURCE_DIR} ${folder})
assay_copy_python(${PROJECT_SOURCE_DIR}/benchmark/peers/pytorch ${folder}/pytorch_peer)
add_custom_target(assay_python ALL DEPENDS ${copies})
set_property(GLOBAL APPEND PROPERTY ASSAY_RUNTIME_TARGETS assay_python)
