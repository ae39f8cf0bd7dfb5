# An installed tree is laid out as the build folder is, and finds its parts from where it lies. So
# the folders' names are fixed.
install(TARGETS cli RUNTIME DESTINATION bin)
install(TARGETS simtlab EXPORT package LIBRARY DESTINATION lib)
install(DIRECTORY include/simtlab DESTINATION include)
install(FILES ${PRESETS} DESTINATION share/simtlab/gpus)
install(DIRECTORY "${PAGE_FOLDER}" DESTINATION share/simtlab)

# Neither the system's loader nor OpenCL's looks in these folders, so a real GPU's driver stays visible.
install(TARGETS simtlab_private cuda cudart12 cudart13 nvrtc_line_info LIBRARY DESTINATION lib/simtlab)
install(FILES "${PUBLIC_ALIAS}" DESTINATION lib/simtlab)
install(DIRECTORY "${RUNTIME_FOLDER}-cuda12" "${RUNTIME_FOLDER}-cuda13" DESTINATION lib)
if(TARGET simtlab_opencl)
  install(TARGETS simtlab_opencl LIBRARY DESTINATION lib/simtlab)
  install(DIRECTORY "${OPENCL_FOLDER}" DESTINATION share/simtlab)
endif()

configure_file(scripts/get-cuda libexec/simtlab/get-cuda COPYONLY)
configure_file(scripts/cuda-requirements.txt libexec/simtlab/cuda-requirements.txt COPYONLY)
install(PROGRAMS scripts/get-cuda DESTINATION libexec/simtlab)
install(FILES scripts/cuda-requirements.txt DESTINATION libexec/simtlab)

# These link to and include each other, so they keep their places.
install(FILES README.md LICENSE DESTINATION share/simtlab)
install(DIRECTORY docs examples DESTINATION share/simtlab PATTERN __pycache__ EXCLUDE)
install(DIRECTORY bench studies DESTINATION share/simtlab PATTERN __pycache__ EXCLUDE
        PATTERN *.py EXCLUDE PATTERN driver EXCLUDE)

set(PACKAGING "${CMAKE_BINARY_DIR}/packaging")
file(MAKE_DIRECTORY "${PACKAGING}")
add_custom_command(
  OUTPUT "${PACKAGING}/simtlab.1.gz"
  COMMAND "${CMAKE_SOURCE_DIR}/packaging/write-man-page" $<TARGET_FILE:cli> > "${PACKAGING}/simtlab.1"
  COMMAND gzip -9nf "${PACKAGING}/simtlab.1"
  DEPENDS cli packaging/write-man-page packaging/simtlab.1.in VERBATIM)
add_custom_target(man_page ALL DEPENDS "${PACKAGING}/simtlab.1.gz")
install(FILES "${PACKAGING}/simtlab.1.gz" DESTINATION share/man/man1)
install(FILES packaging/completions/simtlab DESTINATION share/bash-completion/completions)
# Debian's zsh looks in the first under /usr, and every zsh in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES packaging/completions/_simtlab DESTINATION share/zsh/${folder})
endforeach()

# Our licence, and those of what is compiled in or copied.
file(READ LICENSE licence)
file(READ packaging/notices notices)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE packaging/notices)
file(WRITE "${PACKAGING}/copyright" "${licence}${notices}")
install(FILES "${PACKAGING}/copyright" DESTINATION share/doc/simtlab)
foreach(package libiberty-dev libxxhash-dev libjs-chart.js)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/simtlab
          RENAME copyright.${package} OPTIONAL)
endforeach()

# A plug-in takes its functions from whichever program loads it, so it links to nothing.
add_library(plugin INTERFACE)
foreach(target simtlab plugin)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:include>)
endforeach()
install(TARGETS plugin EXPORT package)
install(EXPORT package NAMESPACE simtlab:: FILE simtlab-config.cmake DESTINATION lib/cmake/simtlab)
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${PACKAGING}/simtlab-config-version.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${PACKAGING}/simtlab-config-version.cmake" DESTINATION lib/cmake/simtlab)
configure_file(packaging/simtlab.pc.in "${PACKAGING}/simtlab.pc" @ONLY)
install(FILES "${PACKAGING}/simtlab.pc" DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR TGZ)
find_program(SIMTLAB_SHLIBDEPS dpkg-shlibdeps DOC "Finds the libraries that the .deb depends on")
if(SIMTLAB_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME "simtlab-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_SOURCE_DIR}/packaging/maintainer.cmake")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION_FILE "${CMAKE_SOURCE_DIR}/packaging/description")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# That finds every library, since the command links to the libarchive that libsimtlab only opens.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, g++")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-pip, ca-certificates")
if(TARGET simtlab_opencl)
  # Not required, since libclc-14 conflicts with the one that another OpenCL driver may need.
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", clang-14, libclc-14, ocl-icd-libopencl1 | libopencl1")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client")
include(CPack)
