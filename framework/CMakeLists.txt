add_library(assay_plugin_headers INTERFACE)
add_library(assay::plugin ALIAS assay_plugin_headers)
target_include_directories(assay_plugin_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/plugin>)

file(GLOB worker_sources CONFIGURE_DEPENDS
  protocol/*.cpp worker/*.cpp worker/targets/*.cpp worker/tracing/*.cpp)
list(FILTER worker_sources EXCLUDE REGEX "/main\\.cpp$")
if(NOT ASSAY_OPENCL_HEADERS)
  list(FILTER worker_sources EXCLUDE REGEX "/targets/(opencl|oclgrind)[^/]*$")
  list(APPEND worker_sources worker/targets/left_out/opencl.cpp)
endif()
add_library(assay_worker_core OBJECT ${worker_sources})
assay_expose_folder(assay_worker_core PUBLIC)
target_link_libraries(assay_worker_core
  PUBLIC assay::plugin assay_opencl_headers Threads::Threads ${CMAKE_DL_LIBS})
add_executable(assay_worker worker/main.cpp)
target_link_libraries(assay_worker PRIVATE assay_worker_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/worker/tracing/callbacks.list)
target_link_options(assay_worker PRIVATE "LINKER:--dynamic-list=${exports}")
set_target_properties(assay_worker PROPERTIES LINK_DEPENDS ${exports}
  OUTPUT_NAME assay-worker RUNTIME_OUTPUT_DIRECTORY ${ASSAY_WORKER_FOLDER})

# The assay-worker of a worker folder. Not every toolchain has a static C library.
include(CheckLinkerFlag)
check_linker_flag(C -static ASSAY_LINKS_STATICALLY)
if(ASSAY_LINKS_STATICALLY AND ASSAY_ARCHITECTURE MATCHES "^(x86_64|aarch64)$")
  add_executable(assay_worker_starter worker/starter/starter.c)
  target_compile_definitions(assay_worker_starter PRIVATE _GNU_SOURCE)
  target_link_options(assay_worker_starter PRIVATE -static -s LINKER:--gc-sections)
  set_target_properties(assay_worker_starter PROPERTIES
    OUTPUT_NAME worker-starter RUNTIME_OUTPUT_DIRECTORY ${ASSAY_WORKER_FOLDER})
  add_dependencies(assay_worker assay_worker_starter)
endif()

if(ASSAY_WORKER_SIDE_ONLY)
  return()
endif()

# The worker inside an interpreter. A C++ library of its own leaves that of the interpreter's
# packages, which may be newer than the system's, to be the one that is loaded.
assay_plugin(assay_python_worker ${ASSAY_WORKER_FOLDER}/python-worker
  worker/python/bridge.cpp worker/python/call_json.cpp worker/python/crash_site.cpp)
target_link_libraries(assay_python_worker PRIVATE assay_worker_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/worker/python/exports.map)
target_link_options(assay_python_worker PRIVATE
  -static-libstdc++ LINKER:--gc-sections,--version-script=${exports})
set_target_properties(assay_python_worker PROPERTIES LINK_DEPENDS ${exports})

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

assay_library(framework FOLDERS tensor op case contract protocol backend results support)
target_include_directories(assay_framework PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(assay_framework
  PUBLIC assay::plugin fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json elf xxhash ${CMAKE_DL_LIBS})
set_property(SOURCE results/results.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  ASSAY_VERSION="${PROJECT_VERSION}"
  ASSAY_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
# Their loops run over every element of a large tensor, and want vectors.
set_property(SOURCE tensor/stretch.cpp op/elementwise_blocks.cpp APPEND PROPERTY COMPILE_OPTIONS -O3)

assay_plugin(assay_block_tracer ${ASSAY_WORKER_FOLDER}/block-tracer backend/qemu_tracer.c)
assay_expose_folder(assay_block_tracer PRIVATE)
target_compile_options(assay_block_tracer PRIVATE -Wno-unused-parameter)
add_dependencies(assay_framework assay_block_tracer)
