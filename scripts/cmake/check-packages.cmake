# Names at once every package of scripts/packages.txt that the build lacks. It runs before project(),
# as the compiler may be one of them.
set(ASSAY_SYSTEM_PREFIXES /usr/local /usr CACHE STRING "Where the system's packages are")

function(assay_is_installed file result)
  if(file MATCHES /)
    cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST places)
    list(APPEND places ${CMAKE_PREFIX_PATH} ${ASSAY_SYSTEM_PREFIXES})
    list(TRANSFORM places APPEND /${file})
    file(GLOB found ${places})
  elseif(file STREQUAL "c++" AND (CMAKE_CXX_COMPILER OR DEFINED ENV{CXX}))
    set(found TRUE)
  else()
    find_program(program ${file} NO_CACHE)
    set(found ${program})
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The packages that have this mark and are not installed, as one line.
function(assay_missing_packages mark result)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../packages.txt lines REGEX "^[^#]")
  string(REGEX MATCHALL "[^ ;]+${mark}[^ ;]+" entries "${lines}")
  set(missing "")
  foreach(entry IN LISTS entries)
    string(REPLACE ${mark} ";" parts ${entry})
    list(POP_FRONT parts package file)
    assay_is_installed(${file} installed)
    if(NOT installed)
      string(APPEND missing " ${package}")
    endif()
  endforeach()
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()

assay_missing_packages(= required)
assay_missing_packages(~ optional)
# A NOTICE, unlike an error, is not wrapped, so its commands can be pasted.
if(optional)
  message(NOTICE "\nFor the NEON and OpenCL backends, which are optional:\n\n"
                 "    sudo apt-get install${optional}\n")
endif()
if(required)
  message(NOTICE "\nassay cannot be built without these packages. On Debian or Ubuntu:\n\n"
                 "    sudo apt-get install${required}\n\n"
                 "If you have them under another prefix, name it in CMAKE_PREFIX_PATH, or give pip\n"
                 "--config-settings=cmake.define.ASSAY_CHECK_PACKAGES=OFF.\n")
  message(FATAL_ERROR "System packages are missing: see the command above")
endif()
