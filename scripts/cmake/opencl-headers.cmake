# assay_opencl_headers: the folder CL alone, since a cross compiler must not see the host's other
# headers. They suit every architecture, so the host's serve a toolchain whose root has none.
find_path(ASSAY_OPENCL_HEADERS CL/cl.h PATHS /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
add_library(assay_opencl_headers INTERFACE)
if(NOT ASSAY_OPENCL_HEADERS)
  message(WARNING "OpenCL is left out: install the package opencl-headers, "
                  "or name the folder that holds CL/ with -DASSAY_OPENCL_HEADERS=")
  set(ASSAY_OPENCL OFF)
  return()
endif()

set(headers ${PROJECT_BINARY_DIR}/opencl/headers)
file(MAKE_DIRECTORY ${headers})
file(CREATE_LINK ${ASSAY_OPENCL_HEADERS}/CL ${headers}/CL SYMBOLIC)
target_include_directories(assay_opencl_headers SYSTEM INTERFACE ${headers})
