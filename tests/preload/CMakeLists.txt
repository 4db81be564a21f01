# A sanitized library can't be preloaded into other programs.
if(GEMMTUNE_SANITIZE)
  return()
endif()

foreach(version 12 13)
  add_library(mock_cublas_${version} SHARED mock_cublas.cpp)
  target_compile_definitions(mock_cublas_${version} PRIVATE VERSION=${version})
  set_target_properties(mock_cublas_${version} PROPERTIES
    OUTPUT_NAME cublas SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${version})
  add_library(plug_in_${version} MODULE plug_in.cpp)
  target_link_libraries(plug_in_${version} PRIVATE mock_cublas_${version})
  target_compile_options(plug_in_${version} PRIVATE -O0)  # no tail calls, which would hide the caller
  foreach(target mock_cublas_${version} plug_in_${version})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_features(${target} PRIVATE cxx_std_20)
  endforeach()
endforeach()

add_executable(cublas_program program.cpp)
target_compile_features(cublas_program PRIVATE cxx_std_20)
target_link_libraries(cublas_program PRIVATE ${CMAKE_DL_LIBS})

gemmtune_test(preload_test SOURCES exec_test.cpp rule_test.cpp LIBRARIES library_test_support mock_driver gemmtune_workload)
add_dependencies(preload_test cublas_program plug_in_12 plug_in_13 gemmtune_cublas)
target_compile_definitions(preload_test PRIVATE
  CUBLAS_PROGRAM="$<TARGET_FILE:cublas_program>" PLUG_IN_12="$<TARGET_FILE:plug_in_12>" PLUG_IN_13="$<TARGET_FILE:plug_in_13>"
  DROP_IN="$<TARGET_FILE:gemmtune_cublas>" MOCK_DRIVER_FOLDER="$<TARGET_FILE_DIR:mock_driver>")
