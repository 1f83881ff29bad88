# Builds the aarch64 worker and plugins into this tree, with the cross compiler.
find_program(ASSAY_CROSS_COMPILER aarch64-linux-gnu-g++)
if(NOT ASSAY_CROSS_COMPILER)
  message(WARNING "The neon backend is left out: it needs the package g++-aarch64-linux-gnu")
  return()
endif()

option(ASSAY_CROSS_OPENCL "Also build the OpenCL backend for aarch64 boards" ${ASSAY_OPENCL})

include(ExternalProject)
ExternalProject_Add(assay_aarch64
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${PROJECT_BINARY_DIR}/aarch64
  PREFIX ${PROJECT_BINARY_DIR}/aarch64-steps
  CMAKE_ARGS
    --toolchain ${CMAKE_CURRENT_LIST_DIR}/aarch64-toolchain.cmake
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    -DASSAY_WORKER_SIDE_ONLY=ON
    -DASSAY_STATIC_LIBSTDCXX=OFF
    -DASSAY_OPENCL=${ASSAY_CROSS_OPENCL}
    -DASSAY_WERROR=${ASSAY_WERROR}
    -DASSAY_WHEEL=${ASSAY_WHEEL}
    -DASSAY_PEERS=${ASSAY_PEERS}
    -DASSAY_TREE=${ASSAY_TREE}
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
set_property(GLOBAL APPEND PROPERTY ASSAY_RUNTIME_TARGETS assay_aarch64)
