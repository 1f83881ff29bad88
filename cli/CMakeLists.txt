find_package(CLI11 REQUIRED)

assay_library(cli)
target_link_libraries(assay_cli
  PUBLIC assay_benchmark assay_report assay_validation
  PRIVATE CLI11::CLI11 re2)
# Parsing takes no time, and optimizing CLI11 takes long.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The whole program is a library, so that a project with ops of its own can link it.
add_library(assay_shared SHARED program/run.cpp
  $<TARGET_OBJECTS:assay_framework> $<TARGET_OBJECTS:assay_datasets>)
add_library(assay::assay ALIAS assay_shared)
target_compile_definitions(assay_shared PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
target_compile_features(assay_shared PUBLIC cxx_std_20)
target_include_directories(assay_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/framework/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(assay_shared PRIVATE assay_cli)
target_link_options(assay_shared PRIVATE
  LINKER:-Bsymbolic-functions,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/program/exports.map)
set_target_properties(assay_shared PROPERTIES
  OUTPUT_NAME assay EXPORT_NAME assay SOVERSION 1 CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${ASSAY_TREE}/lib)

add_executable(assay program/main.cpp)
add_executable(assay::program ALIAS assay)
target_link_libraries(assay PRIVATE assay_shared)
set_target_properties(assay PROPERTIES
  EXPORT_NAME program RUNTIME_OUTPUT_DIRECTORY ${ASSAY_TREE}/bin INSTALL_RPATH $ORIGIN/../lib)
if(ASSAY_SANITIZE)
  target_link_options(assay PRIVATE -fsanitize=address,undefined)
endif()
