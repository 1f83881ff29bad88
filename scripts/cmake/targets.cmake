# Lets a target, and what links it, include this folder's headers as "FOLDER/name.h". The source
# root is on no include path, so a header of a folder that is not linked fails to be found.
function(assay_expose_folder target scope)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# assay_library(NAME [FOLDERS subfolders...]): the .cpp files of this folder, as assay_NAME.
function(assay_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arg_FOLDERS})
  add_library(assay_${name} STATIC ${sources})
  assay_expose_folder(assay_${name} PUBLIC)
  # The installed headers mark what the shared library exports.
  set_target_properties(assay_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  # Fused multiply-adds would make inputs and oracles differ between platforms.
  target_compile_options(assay_${name} PRIVATE -ffp-contract=off)
  if(ASSAY_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(assay_${name} PUBLIC -Og ${sanitizers})
    target_link_options(assay_${name} PUBLIC ${sanitizers})
  endif()
endfunction()

# assay_plugin(TARGET FILE sources...): a plugin, built as FILE.so.
function(assay_plugin target file)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE assay::plugin)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  cmake_path(IS_PREFIX ASSAY_WORKER_FOLDER ${folder} is_installed)
  if(is_installed)
    set_property(GLOBAL APPEND PROPERTY ASSAY_RUNTIME_TARGETS ${target})
  endif()
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder}
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
