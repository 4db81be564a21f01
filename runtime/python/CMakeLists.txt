# The Python package. pip builds it through pyproject.toml, and installs the component `python`.
add_library(gemmtune_torch MODULE)
gemmtune_batch(gemmtune_torch imports.cpp items.cpp library_call.cpp linear.cpp module.cpp projections.cpp
  takeover.cpp tensor.cpp)
target_link_libraries(gemmtune_torch PRIVATE gemmtune_shared gemmtune_support gemmtune_cublas_calls)
target_link_options(gemmtune_torch PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/library/exports.map)
set_target_properties(gemmtune_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH $ORIGIN)

set(in_package COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY gemmtune DESTINATION . ${in_package} PATTERN __pycache__ EXCLUDE)
install(FILES _gemmtune_program.py DESTINATION . ${in_package})
install(TARGETS gemmtune_torch gemmtune_cublas DESTINATION gemmtune/lib ${in_package})
install(FILES $<TARGET_FILE:gemmtune_shared> RENAME $<TARGET_SONAME_FILE_NAME:gemmtune_shared>
  DESTINATION gemmtune/lib ${in_package})
install(TARGETS gemmtune_cli DESTINATION gemmtune/bin ${in_package})

if(SKBUILD)
  # The program brings along what a bare machine lacks. A wheel holds no links, so each goes by its soname.
  set_target_properties(gemmtune_cli PROPERTIES INSTALL_RPATH $ORIGIN)
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:gemmtune_cli> RESOLVED_DEPENDENCIES_VAR libraries
      PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|pthread|gcc_s|stdc\\+\\+)\\.so)")
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME soname)
      file(REAL_PATH ${library} library)
      file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/gemmtune/bin RENAME ${soname})
    endforeach()
  ]] ${in_package})
endif()
