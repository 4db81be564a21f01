gemmtune_test(runtime_test
  SOURCES cache_test.cpp compile_test.cpp launch_test.cpp nearest_test.cpp
  LIBRARIES gemmtune_lookup gemmtune_cuda_headers)
