# A sanitized library can't be linked by the plain programs that these tests build.
if(NOT GEMMTUNE_INSTALL OR GEMMTUNE_SANITIZE)
  return()
endif()

gemmtune_test_program(install_test install_test.cpp)
target_link_libraries(install_test PRIVATE gemmtune_support GTest::gmock GTest::gtest_main)
target_compile_definitions(install_test PRIVATE
  SOURCE_ROOT="${PROJECT_SOURCE_DIR}" BUILD_ROOT="${PROJECT_BINARY_DIR}" CUDA_ROOT="${GEMMTUNE_CUDA_ROOT}"
  CMAKE="${CMAKE_COMMAND}" CPACK="${CMAKE_CPACK_COMMAND}")
add_dependencies(install_test gemmtune_cli gemmtune_shared gemmtune_static)
gtest_discover_tests(install_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS install TIMEOUT 900)
