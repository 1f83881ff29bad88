# Run by CPack: the .deb depends on the packages of the libraries that our native files link.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(folder ${CPACK_PACKAGE_DIRECTORY}/_CPack_Packages/depends)
file(WRITE ${folder}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O ${CPACK_ASSAY_LIBRARIES}
  WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE depends OUTPUT_STRIP_TRAILING_WHITESPACE
  ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${depends}")

# Not every release has Oclgrind.
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C apt-cache policy oclgrind
  OUTPUT_VARIABLE versions ERROR_QUIET)
if(versions MATCHES "Candidate: [0-9]")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", oclgrind")
endif()
