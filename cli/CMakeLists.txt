find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

assay_library(cli)
target_link_libraries(assay_cli PUBLIC assay_benchmark PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(assay_cli PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
# Parsing takes no time, and compiling CLI11 takes long.
target_compile_options(assay_cli PRIVATE -O0)
target_precompile_headers(assay_cli PRIVATE <CLI/CLI.hpp>)

# The whole program is a library, which also serves users' ops and fixtures. Of several copies of
# an inline function the linker keeps the first, so the least optimized folders come last.
add_library(assay_shared SHARED)
add_library(assay::assay ALIAS assay_shared)
foreach(folder framework reference validation benchmark datasets report cli)
  target_sources(assay_shared PRIVATE $<TARGET_OBJECTS:assay_${folder}>)
endforeach()
target_compile_features(assay_shared PUBLIC cxx_std_20)
target_include_directories(assay_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/framework/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(assay_shared PRIVATE assay_cli)
target_link_options(assay_shared PRIVATE
  LINKER:--gc-sections,-Bsymbolic-functions,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/program/exports.map)
set_target_properties(assay_shared PROPERTIES
  OUTPUT_NAME assay EXPORT_NAME assay SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${ASSAY_TREE}/lib)

add_executable(assay program/main.cpp)
add_executable(assay::program ALIAS assay)
target_link_libraries(assay PRIVATE assay_shared)
set_target_properties(assay PROPERTIES
  EXPORT_NAME program RUNTIME_OUTPUT_DIRECTORY ${ASSAY_TREE}/bin INSTALL_RPATH $ORIGIN/../lib)
if(ASSAY_SANITIZE)
  target_link_options(assay_shared INTERFACE -fsanitize=address,undefined)
endif()
