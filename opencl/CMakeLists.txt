if(NOT EXISTS ${ASSAY_OPENCL_HEADERS}/CL/opencl.hpp)
  message(WARNING "The opencl backend is left out: it needs the package opencl-clhpp-headers")
  return()
endif()
# On a board, the loader that the worker opens supplies the cl* symbols.
if(NOT ASSAY_WORKER_SIDE_ONLY)
  find_package(OpenCL)
  if(NOT OpenCL_FOUND)
    message(WARNING "The opencl backend is left out: it needs the package ocl-icd-opencl-dev")
    return()
  endif()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB file_sources CONFIGURE_DEPENDS file/*.cpp)
list(REMOVE_ITEM sources ${file_sources})
file(GLOB_RECURSE programs CONFIGURE_DEPENDS *.cl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${programs} embed.cmake
  COMMENT "Embedding the OpenCL C sources")

assay_plugin(assay_opencl ${ASSAY_WORKER_FOLDER}/backends/opencl ${sources} ${embedded})
assay_expose_folder(assay_opencl PRIVATE)
target_link_libraries(assay_opencl PRIVATE assay_opencl_headers)

if(ASSAY_WORKER_SIDE_ONLY)
  return()
endif()
target_link_libraries(assay_opencl PRIVATE OpenCL::OpenCL)

# Runs a user's bare .cl file.
find_library(ASSAY_MUPARSER muparser)
if(NOT ASSAY_MUPARSER)
  message(WARNING "Bare .cl files are left out: they need the package libmuparser-dev")
  return()
endif()
assay_plugin(assay_opencl_file ${ASSAY_WORKER_FOLDER}/opencl-file ${file_sources})
assay_expose_folder(assay_opencl_file PRIVATE)
target_compile_options(assay_opencl_file PRIVATE -O1)
target_link_libraries(assay_opencl_file PRIVATE OpenCL::OpenCL ${ASSAY_MUPARSER})
