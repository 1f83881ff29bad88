# A project of its own: cmake -S examples -B build-examples, then build it and run ctest there.
cmake_minimum_required(VERSION 3.22)
project(assay_examples LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
enable_testing()

set(ASSAY_GIT_URL "" CACHE STRING "Fetch and build assay from here, instead of finding it installed")
if(ASSAY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(assay GIT_REPOSITORY ${ASSAY_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(assay)
elseif(NOT TARGET assay::plugin)
  find_package(assay REQUIRED)
endif()

add_library(my_relu MODULE c_plugin/my_relu.c)
target_link_libraries(my_relu PRIVATE assay::plugin)
add_test(NAME example/c_plugin COMMAND assay::program validate --plugin $<TARGET_FILE:my_relu>)

find_package(OpenCL REQUIRED)
add_library(my_neg MODULE opencl_plugin/my_neg.cpp)
target_link_libraries(my_neg PRIVATE assay::plugin OpenCL::OpenCL)
add_test(NAME example/opencl_plugin COMMAND assay::program validate --plugin $<TARGET_FILE:my_neg>)

add_test(NAME example/bare_kernel
  COMMAND assay::program validate --plugin ${CMAKE_CURRENT_SOURCE_DIR}/bare_kernel/my_softmax.cl)
add_test(NAME example/bare_q4_0_kernel
  COMMAND assay::program validate --plugin ${CMAKE_CURRENT_SOURCE_DIR}/bare_kernel/my_q4_0_gemv.cl)

# The CUDA example compiles without a GPU. Before 3.25.2, CMake's own CUDA language has no C++20.
find_program(NVCC nvcc)
find_program(NVIDIA_SMI nvidia-smi)
if(NVCC)
  add_custom_command(OUTPUT my_softmax.so
    COMMAND ${NVCC} -std=c++20 -shared -Xcompiler -fPIC -o my_softmax.so
            "-I$<JOIN:$<TARGET_PROPERTY:assay::plugin,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
            ${CMAKE_CURRENT_SOURCE_DIR}/cuda_plugin/my_softmax.cu
    DEPENDS cuda_plugin/my_softmax.cu COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(my_softmax ALL DEPENDS my_softmax.so)
endif()
if(NVCC AND NVIDIA_SMI)
  add_test(NAME example/cuda_plugin
    COMMAND assay::program validate --plugin ${CMAKE_CURRENT_BINARY_DIR}/my_softmax.so)
endif()

# One file for another architecture needs no toolchain file.
find_program(ARM_COMPILER aarch64-linux-gnu-g++ REQUIRED)
function(add_arm_plugin name source)
  add_custom_command(OUTPUT ${name}.so
    COMMAND ${ARM_COMPILER} -std=c++20 -O2 ${ARGN} -shared -fPIC -o ${name}.so
            "-I$<JOIN:$<TARGET_PROPERTY:assay::plugin,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${name}.so)
endfunction()

add_arm_plugin(my_add neon_plugin/my_add.cpp)
add_test(NAME example/neon_plugin
  COMMAND assay::program validate --plugin ${CMAKE_CURRENT_BINARY_DIR}/my_add.so)

# sme2_plugin/ needs clang and the extras, so it is built by hand: see docs/sve-and-sme.md.
add_arm_plugin(my_mul sve_plugin/my_mul.cpp -march=armv8-a+sve)
add_test(NAME example/sve_plugin COMMAND assay::program validate
  --plugin ${CMAKE_CURRENT_BINARY_DIR}/my_mul.so --cpu sve128,sve256,sve512)

add_executable(assay_hypot own_op/hypot.cpp)
target_link_libraries(assay_hypot PRIVATE assay::assay)
add_library(hypot_kernel MODULE own_op/hypot_kernel.cpp)
target_link_libraries(hypot_kernel PRIVATE assay::plugin)
add_test(NAME example/own_op COMMAND assay_hypot validate --plugin $<TARGET_FILE:hypot_kernel>)

add_library(softsign MODULE own_op/softsign.cpp)
target_link_libraries(softsign PRIVATE assay::assay)
add_library(softsign_kernel MODULE own_op/softsign_kernel.c)
target_link_libraries(softsign_kernel PRIVATE assay::plugin)
add_test(NAME example/own_op_library COMMAND assay::program validate
  --ops $<TARGET_FILE:softsign> --plugin $<TARGET_FILE:softsign_kernel>)

find_package(GTest REQUIRED)
add_executable(relu_test gtest_fixture/relu_test.cpp)
target_link_libraries(relu_test PRIVATE assay::assay GTest::gtest_main)
target_compile_definitions(relu_test PRIVATE MY_RELU_PLUGIN="$<TARGET_FILE:my_relu>")
add_test(NAME example/gtest_fixture COMMAND relu_test)

find_package(benchmark REQUIRED)
add_executable(relu_benchmark benchmark_fixture/relu_benchmark.cpp)
target_link_libraries(relu_benchmark PRIVATE assay::assay benchmark::benchmark)
target_compile_definitions(relu_benchmark PRIVATE MY_RELU_PLUGIN="$<TARGET_FILE:my_relu>")
add_test(NAME example/benchmark_fixture COMMAND relu_benchmark)
