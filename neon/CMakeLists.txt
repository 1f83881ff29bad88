file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# A file named *_EXTENSION.cpp is compiled for that extension and holds inner loops only. Such
# files are linked last: of several copies of an inline function the linker keeps the first, which
# must be one that every core can run.
foreach(extension IN ITEMS fp16 dotprod i8mm)
  set(extended ${sources})
  list(FILTER extended INCLUDE REGEX "_${extension}\\.cpp$")
  if(extended)
    list(REMOVE_ITEM sources ${extended})
    list(APPEND sources ${extended})
    set_source_files_properties(${extended} PROPERTIES
      COMPILE_OPTIONS -march=armv8.2-a+${extension})
  endif()
endforeach()

# These loops fill the register file in the order that they are written. GCC's scheduling before
# register allocation moves their loads up, and then spills.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(register_blocked ${sources})
  list(FILTER register_blocked INCLUDE REGEX "/neon/(attention|gemm|lowbit|window)/[^/]*$")
  set_property(SOURCE ${register_blocked} APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns)
endif()

assay_plugin(assay_neon ${ASSAY_WORKER_FOLDER}/backends/neon ${sources})
assay_expose_folder(assay_neon PRIVATE)
target_link_libraries(assay_neon PRIVATE Threads::Threads)
# The error analysis of the kernels counts on every multiply-add being fused only where it says so.
target_compile_options(assay_neon PRIVATE -ffp-contract=off -fno-math-errno)
target_link_options(assay_neon PRIVATE LINKER:--no-undefined)

# Never built: it gives clang-tidy the Arm examples' compile commands.
set(sve_example ../examples/sve_plugin/my_mul.cpp)
set(sme2_example ../examples/sme2_plugin/my_matmul.cpp)
add_library(neon_example_to_lint OBJECT EXCLUDE_FROM_ALL
  ../examples/neon_plugin/my_add.cpp ${sve_example} ${sme2_example})
set_source_files_properties(${sve_example} PROPERTIES COMPILE_OPTIONS -march=armv8-a+sve)
set_source_files_properties(${sme2_example} PROPERTIES COMPILE_OPTIONS -march=armv8-a+sme2)
target_link_libraries(neon_example_to_lint PRIVATE assay::plugin)
