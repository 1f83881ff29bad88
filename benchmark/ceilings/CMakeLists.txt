# Plugins, so that a device is measured where its kernels run, on a board too.
assay_plugin(assay_host_ceilings ${ASSAY_WORKER_FOLDER}/host-ceilings host.c)
target_compile_options(assay_host_ceilings PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(assay_host_ceilings PRIVATE Threads::Threads)
assay_plugin(assay_opencl_ceilings ${ASSAY_WORKER_FOLDER}/opencl-ceilings opencl.c)
add_custom_target(assay_ceilings)
add_dependencies(assay_ceilings assay_host_ceilings assay_opencl_ceilings)
