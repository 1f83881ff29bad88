find_file(ASSAY_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js)
if(NOT ASSAY_CHART_JS)
  message(FATAL_ERROR "The HTML report needs the package libjs-chart.js")
endif()

file(GLOB page_files CONFIGURE_DEPENDS page/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DCHART_JS=${ASSAY_CHART_JS} -DOUTPUT=${page}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${page_files} ${ASSAY_CHART_JS} embed.cmake
  COMMENT "Embedding the report's page")

find_package(nlohmann_json REQUIRED)

assay_library(report)
target_compile_options(assay_report PRIVATE -Os)  # it runs once, and a bundle should be small
target_sources(assay_report PRIVATE ${page})
target_link_libraries(assay_report PUBLIC assay_framework PRIVATE nlohmann_json::nlohmann_json)
