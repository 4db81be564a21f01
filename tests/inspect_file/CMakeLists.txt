gemmtune_test(inspect_file_test
  SOURCES causes_test.cpp command_test.cpp cures_test.cpp nvcc_test.cpp reading_test.cpp
  LIBRARIES gemmtune_inspect_file nlohmann_json::nlohmann_json)
target_compile_definitions(inspect_file_test PRIVATE KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
