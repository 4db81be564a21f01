# What `cmake --install` installs. Nothing in the tree names its prefix, so it can be moved.

if(PROJECT_IS_TOP_LEVEL)
  # The same place on every distribution, rather than lib64 or a multiarch folder.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed, under the prefix")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gemmtune)
set(templates_folder ${CMAKE_INSTALL_INCLUDEDIR}/gemmtune)

install(TARGETS gemmtune_shared EXPORT gemmtune-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS gemmtune_static EXPORT gemmtune-static-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS gemmtune_cublas)
install(DIRECTORY runtime/include/ TYPE INCLUDE)

# The templates, with the host code that turns a config's recipe into their arguments and launches.
install(TARGETS gemmtune_kernel_templates EXPORT gemmtune-targets INCLUDES DESTINATION ${templates_folder})
file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  kernel_templates/epilogue.hpp kernel_templates/gemm.hpp kernel_templates/recipe.hpp
  kernel_templates/*/*.cuh kernel_templates/*/*.hpp runtime/launch/*.hpp)
foreach(file IN LISTS templates)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${templates_folder}/${folder})
endforeach()

if(GEMMTUNE_BUILD_PROGRAM)
  install(TARGETS gemmtune_cli EXPORT gemmtune-targets)
  install(PROGRAMS scripts/slurm/job scripts/slurm/submit DESTINATION ${CMAKE_INSTALL_DATADIR}/gemmtune/slurm)
endif()
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gemmtune)
install(DIRECTORY docs/ runtime/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gemmtune)

install(EXPORT gemmtune-targets NAMESPACE gemmtune:: DESTINATION ${package_folder})
install(EXPORT gemmtune-static-targets NAMESPACE gemmtune:: DESTINATION ${package_folder})
write_basic_package_version_file(gemmtune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gemmtune-config.cmake ${PROJECT_BINARY_DIR}/gemmtune-config-version.cmake
  DESTINATION ${package_folder})

set(pkg_config_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkg_config_to_includes ${pkg_config_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN GEMMTUNE_SYSTEM_LIBRARIES " -l" system_libraries)
configure_file(cmake/gemmtune.pc.in gemmtune.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmtune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
