# The installed tree has the build tree's layout, and no path in it is absolute.
include(CMakePackageConfigHelpers)

target_include_directories(assay_plugin_headers INTERFACE $<INSTALL_INTERFACE:include>)
set_target_properties(assay_plugin_headers PROPERTIES EXPORT_NAME plugin)
# A wheel holds no links, so the library would be in it twice.
if(ASSAY_WHEEL)
  set(without_link NAMELINK_SKIP)
endif()
install(TARGETS assay assay_shared assay_plugin_headers EXPORT assay
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib ${without_link})
install(DIRECTORY ${ASSAY_TREE}/lib/assay DESTINATION lib USE_SOURCE_PERMISSIONS
        PATTERN peers EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY framework/include/assay framework/plugin/assay DESTINATION include)
# For assay.get_include() in the build tree.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/framework/plugin/assay ${PROJECT_BINARY_DIR}/include/assay
     SYMBOLIC)
install(DIRECTORY docs examples DESTINATION share/doc/assay PATTERN __pycache__ EXCLUDE)
install(FILES README.md DESTINATION share/doc/assay)

install(EXPORT assay NAMESPACE assay:: FILE assay-config.cmake DESTINATION lib/cmake/assay)
write_basic_package_version_file(assay-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(scripts/cmake/assay.pc.in assay.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/assay-config-version.cmake DESTINATION lib/cmake/assay)
install(FILES ${PROJECT_BINARY_DIR}/assay.pc DESTINATION share/pkgconfig)

if(ASSAY_WHEEL)
  # What an earlier build left there must not get into this wheel.
  file(REMOVE_RECURSE ${ASSAY_TREE}/lib/assay)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${PROJECT_SOURCE_DIR}/scripts/carry-libraries]] \"\${CMAKE_INSTALL_PREFIX}\")")
endif()

if(ASSAY_WHEEL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
# For scripts/bundle.
add_library(bare_capstone MODULE scripts/bare_capstone.c)
set_target_properties(bare_capstone PROPERTIES PREFIX "")
target_compile_options(bare_capstone PRIVATE -Wno-unused-parameter)
add_dependencies(assay_product bare_capstone)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The assay project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1, pocl-opencl-icd")
if(NOT ASSAY_ARCHITECTURE STREQUAL "aarch64")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", qemu-user, libstdc++6-arm64-cross")
endif()
# CPack's own search for dependencies fails on the aarch64 files.
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian-depends.cmake)
set(CPACK_ASSAY_LIBRARIES ${ASSAY_TREE}/lib/libassay.so)
if(TARGET assay_opencl_file)
  list(APPEND CPACK_ASSAY_LIBRARIES ${ASSAY_WORKER_FOLDER}/opencl-file.so)
endif()
include(CPack)
