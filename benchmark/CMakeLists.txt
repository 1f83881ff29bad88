find_package(benchmark REQUIRED)

assay_library(benchmark FOLDERS accuracy)
target_link_libraries(assay_benchmark
  PUBLIC assay_report assay_validation
  PRIVATE benchmark::benchmark)

assay_plugin(assay_instruction_counter ${ASSAY_WORKER_FOLDER}/instruction-counter qemu_counter.c)
target_include_directories(assay_instruction_counter PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(assay_instruction_counter PRIVATE -Wno-unused-parameter)
add_dependencies(assay_benchmark assay_instruction_counter assay_ceilings)
