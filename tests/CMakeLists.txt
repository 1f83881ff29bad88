find_package(GTest REQUIRED)

# assay_tests(FOLDER libraries...): FOLDER/*_test.cpp as one program and one CTest test.
function(assay_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gtest_main)
  assay_expose_folder(${folder}_tests PRIVATE)
  add_test(NAME ${folder} COMMAND ${folder}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES LABELS sanitize)
endfunction()

assay_tests(framework assay_framework)
target_sources(framework_tests PRIVATE
  ../framework/worker/processor.cpp ../framework/worker/system_files.cpp)
assay_tests(datasets assay_datasets)
assay_tests(validation assay_validation)
assay_tests(benchmark assay_benchmark)

# These see assay as its users do, through the installed headers and the shared library.
assay_tests(library assay::assay)
target_compile_definitions(library_tests PRIVATE PLUGINS="${CMAKE_CURRENT_BINARY_DIR}/plugins")
find_package(benchmark REQUIRED)
add_executable(gtest_fixture ../examples/gtest_fixture/relu_test.cpp)
target_link_libraries(gtest_fixture PRIVATE GTest::gtest_main)
add_executable(benchmark_fixture ../examples/benchmark_fixture/relu_benchmark.cpp)
target_link_libraries(benchmark_fixture PRIVATE benchmark::benchmark)
assay_plugin(softsign_ops ${CMAKE_CURRENT_BINARY_DIR}/plugins/softsign_ops
  ../examples/own_op/softsign.cpp)
foreach(target gtest_fixture benchmark_fixture softsign_ops)
  target_link_libraries(${target} PRIVATE assay::assay)
  target_compile_options(${target} PRIVATE -O0)
  # Each test builds a kernel of its own there.
  target_compile_definitions(${target} PRIVATE MY_RELU_PLUGIN="relu.so")
endforeach()

# Each file of plugins/ is a plugin, built as tests/plugins/NAME.so.
file(GLOB plugins CONFIGURE_DEPENDS plugins/*.c)
foreach(source IN LISTS plugins)
  cmake_path(GET source STEM name)
  assay_plugin(test_plugin_${name} ${CMAKE_CURRENT_BINARY_DIR}/plugins/${name} ${source})
endforeach()

# Tests build these for themselves, in variants. The target is for the linter.
add_library(paced_sources OBJECT EXCLUDE_FROM_ALL benchmark/paced/library.c benchmark/paced/plugin.c
  benchmark/paced/opencl.c framework/old_kernel.c score/flash_attention.c cuda/write_probes.c)
target_link_libraries(paced_sources PRIVATE assay::plugin)
target_include_directories(paced_sources PRIVATE ../benchmark/ceilings)

# Likewise, for a build that has OpenCL's headers.
add_library(left_out_to_lint OBJECT EXCLUDE_FROM_ALL ../framework/worker/targets/left_out/opencl.cpp)
target_link_libraries(left_out_to_lint PRIVATE assay_worker_core)

include(../scripts/cmake/pytest.cmake)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "test_(.*)\\.py$" "\\1" name ${script})
  assay_pytest(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  # The others are about kernels, scripts or packages, or are too slow under the sanitizers.
  if(name MATCHES "^(reference/|report/(compare|formats|merge)|cli/(validate|options|fixtures|own_ops)|framework/worker|datasets/onnx|benchmark/(bench|tune))")
    set_tests_properties(${name} PROPERTIES LABELS sanitize)
  endif()
  if(name MATCHES "^(cli/precommit|score/|python/wheel)")
    set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
  endif()
endforeach()

# The longest start first, in this order, so that none is left to run alone at the end.
set(cost 10000)
foreach(name IN ITEMS
    cli/precommit score/score score/contracts python/wheel opencl/small_devices benchmark/peers
    opencl/forms framework/illegal_instructions validation/runs opencl/heavy_kernels
    framework/cores cli/install fast_paths/fast_paths validation/fuzzing validation
    validation/tailoring score/language framework/board_toolchain released/examples
    validation/reproducers validation/whole_outputs)
  set_tests_properties(${name} PROPERTIES COST ${cost})
  math(EXPR cost "${cost} - 100")
endforeach()

# The examples are built and run against an installed tree by cli/test_install.py. This target is
# never built: it gives clang-tidy their compile commands.
file(GLOB examples CONFIGURE_DEPENDS ../examples/*/*.c ../examples/*/*.cpp)
list(FILTER examples EXCLUDE REGEX "(neon|sve|sme2)_plugin|_fixture/|softsign.cpp")
add_library(examples_to_lint OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples_to_lint PRIVATE assay::plugin assay::assay)

# The faulty and the correct kernels of score/test_score.py.
file(GLOB score_sources CONFIGURE_DEPENDS score/*.cpp)
list(FILTER score_sources EXCLUDE REGEX "/opencl.cpp$")
assay_plugin(score ${CMAKE_CURRENT_BINARY_DIR}/plugins/score ${score_sources})
assay_plugin(score_opencl ${CMAKE_CURRENT_BINARY_DIR}/plugins/score_opencl
  score/plugin.cpp score/score.cpp score/opencl.cpp)
target_compile_definitions(score_opencl PRIVATE SCORE_OPENCL)
target_link_libraries(score_opencl PRIVATE OpenCL)
foreach(target score score_opencl)
  assay_expose_folder(${target} PRIVATE)
  target_compile_options(${target} PRIVATE -O1 -ffp-contract=off)
endforeach()

# Those of score/test_contracts.py.
file(GLOB score_contracts_sources CONFIGURE_DEPENDS score/contracts/*.cpp)
assay_plugin(score_contracts ${CMAKE_CURRENT_BINARY_DIR}/plugins/score_contracts
  score/score.cpp ${score_contracts_sources})
assay_expose_folder(score_contracts PRIVATE)
target_compile_options(score_contracts PRIVATE -O2 -ffp-contract=off)

# Those of score/test_language.py.
file(GLOB score_language_sources CONFIGURE_DEPENDS score/language/*.cpp)
assay_plugin(score_language ${CMAKE_CURRENT_BINARY_DIR}/plugins/score_language
  score/score.cpp ${score_language_sources})
assay_expose_folder(score_language PRIVATE)
target_compile_options(score_language PRIVATE -O2 -ffp-contract=off)

# Those of fast_paths/, which are timed too.
file(GLOB_RECURSE fast_path_sources CONFIGURE_DEPENDS fast_paths/*.cpp)
assay_plugin(fast_paths ${CMAKE_CURRENT_BINARY_DIR}/plugins/fast_paths
  score/score.cpp ${fast_path_sources})
assay_expose_folder(fast_paths PRIVATE)
target_compile_options(fast_paths PRIVATE -O2 -ffp-contract=off)

# The plugin of released/test_abi_1.py. It sees the frozen header, and not today's.
add_library(abi_1 MODULE released/abi_1/plugin.c)
target_include_directories(abi_1 PRIVATE released/abi_1)
target_link_libraries(abi_1 PRIVATE OpenCL m)
set_target_properties(abi_1 PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)

# The driver and the kernels of cuda/test_target.py.
assay_plugin(fake_cuda ${CMAKE_CURRENT_BINARY_DIR}/fake_cuda/libcuda cuda/fake/driver.cpp)
set_target_properties(fake_cuda PROPERTIES SUFFIX .so.1)
target_compile_options(fake_cuda PRIVATE -O0)
assay_plugin(fake_cuda_kernels ${CMAKE_CURRENT_BINARY_DIR}/fake_cuda/kernels cuda/fake/kernels.c)
