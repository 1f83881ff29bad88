find_package(benchmark REQUIRED)

assay_library(benchmark)
target_link_libraries(assay_benchmark
  PUBLIC assay_report assay_validation
  PRIVATE benchmark::benchmark)

# QEMU 9 dropped version 1 of its plugin interface, and earlier ones know no other.
find_program(ASSAY_QEMU qemu-aarch64)
execute_process(COMMAND ${ASSAY_QEMU} --version OUTPUT_VARIABLE qemu_version ERROR_QUIET)
set(plugin_version 1)
if(qemu_version MATCHES "version (9|[1-9][0-9])\\.")
  set(plugin_version 2)
endif()
assay_plugin(assay_instruction_counter ${ASSAY_WORKER_FOLDER}/instruction-counter qemu_counter.c)
target_include_directories(assay_instruction_counter PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(assay_instruction_counter PRIVATE QEMU_PLUGIN_VERSION=${plugin_version})
target_compile_options(assay_instruction_counter PRIVATE -Wno-unused-parameter)
add_dependencies(assay_benchmark assay_instruction_counter assay_ceilings)
