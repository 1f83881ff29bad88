find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
# Older releases export it without a namespace.
if(NOT TARGET ONNX::onnx)
  add_library(ONNX::onnx ALIAS onnx)
endif()

assay_library(datasets FOLDERS generation layers patterns suites onnx gguf)
target_link_libraries(assay_datasets PUBLIC assay_reference PRIVATE ONNX::onnx re2 ${CMAKE_DL_LIBS})

# Reading a model and listing a suite take little time, and a bundle should be small.
file(GLOB unhurried gguf/*.cpp layers/*.cpp onnx/*.cpp suites/*.cpp)
set_source_files_properties(${unhurried} PROPERTIES COMPILE_OPTIONS -Os)
