# Other libraries as plugins. scripts/peers gets them and sets ASSAY_PEERS.
string(REPLACE "," ";" peers "${ASSAY_PEERS}")
if(CMAKE_CROSSCOMPILING)
  list(FILTER peers INCLUDE REGEX "^acl$|_arm$")
elseif(NOT ASSAY_ARCHITECTURE STREQUAL "aarch64")
  list(FILTER peers EXCLUDE REGEX "^acl$|_arm$")
endif()

# Where scripts/peers unpacks them.
set(peer_root ${ASSAY_TREE}/peer-roots/${ASSAY_ARCHITECTURE})
set(peer_triplet ${ASSAY_ARCHITECTURE}-linux-gnu)
set(peer_libraries ${peer_root}/usr/lib/${peer_triplet})

# assay_peer(NAME sources...): the target peer_NAME, which `--backend NAME` selects.
function(assay_peer name)
  assay_plugin(peer_${name} ${ASSAY_WORKER_FOLDER}/peers/${name} ${ARGN})
  target_include_directories(peer_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_compile_definitions(peer_${name} PRIVATE PEER_NAME="${name}")
endfunction()

# assay_unpacked_peer(NAME libraries...): the same of this folder's sources, on the root's libraries.
function(assay_unpacked_peer name)
  list(TRANSFORM ARGN REPLACE ".+" "${peer_libraries}/\\0" OUTPUT_VARIABLE wanted)
  file(GLOB libraries CONFIGURE_DEPENDS ${wanted})
  list(REMOVE_ITEM wanted ${libraries})
  if(wanted)
    message(WARNING "The peer ${name} is left out until you run scripts/peers ${name}")
    file(REMOVE ${ASSAY_WORKER_FOLDER}/peers/${name}.so)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  assay_peer(${name} ${sources})
  target_include_directories(peer_${name} SYSTEM PRIVATE
    ${peer_root}/usr/include ${peer_root}/usr/include/${peer_triplet})
  target_link_libraries(peer_${name} PRIVATE ${libraries})
  # The run path names the root. As a DT_RPATH, it serves the libraries' own libraries too.
  file(RELATIVE_PATH way_to_root ${ASSAY_WORKER_FOLDER}/peers ${peer_libraries})
  set_target_properties(peer_${name} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/${way_to_root}")
  target_link_options(peer_${name} PRIVATE LINKER:--disable-new-dtags)
endfunction()

foreach(peer IN LISTS peers)
  string(REGEX REPLACE "_arm$" "" folder ${peer})
  add_subdirectory(${folder} ${peer})
endforeach()
