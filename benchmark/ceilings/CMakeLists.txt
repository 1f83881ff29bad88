# Plugins, so that a device is measured where its kernels run, on a board too.
assay_plugin(assay_host_ceilings ${ASSAY_WORKER_FOLDER}/host-ceilings
  host.c host_memory.c host_sizes.c)
if(ASSAY_ARCHITECTURE MATCHES "^(x86_64|aarch64)$")
  target_sources(assay_host_ceilings PRIVATE host_${ASSAY_ARCHITECTURE}.c)
  target_compile_definitions(assay_host_ceilings PRIVATE HAS_ARITHMETIC_PROBES)
endif()
target_compile_options(assay_host_ceilings PRIVATE -O2)
target_compile_definitions(assay_host_ceilings PRIVATE _GNU_SOURCE)
target_link_libraries(assay_host_ceilings PRIVATE Threads::Threads)

assay_plugin(assay_cuda_ceilings ${ASSAY_WORKER_FOLDER}/cuda-ceilings
  cuda.c cuda_ptx.c gpu_probes.c)
target_compile_definitions(assay_cuda_ceilings PRIVATE _GNU_SOURCE)
target_link_libraries(assay_cuda_ceilings PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(assay_ceilings)
add_dependencies(assay_ceilings assay_host_ceilings assay_cuda_ceilings)

if(NOT ASSAY_OPENCL_HEADERS)
  return()
endif()
assay_plugin(assay_opencl_ceilings ${ASSAY_WORKER_FOLDER}/opencl-ceilings opencl.c gpu_probes.c)
target_link_libraries(assay_opencl_ceilings PRIVATE assay_opencl_headers)
# opencl.c includes the bytes of probes.cl as a list of numbers.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS probes.cl)
file(READ probes.cl digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," numbers ${digits})
file(CONFIGURE OUTPUT probes.cl.inc CONTENT "${numbers}")
target_include_directories(assay_opencl_ceilings PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(assay_ceilings assay_opencl_ceilings)
