gemmtune_test(inspect_config_test SOURCES command_test.cpp emit_test.cpp occupancy_test.cpp
  LIBRARIES gemmtune_compile gemmtune_cuda_headers gemmtune_occupancy)
gemmtune_test(inspect_config_gpu_test GPU SOURCES gpu_test.cpp)

foreach(test inspect_config_test inspect_config_gpu_test)
  target_link_libraries(${test} PRIVATE gemmtune_db nlohmann_json::nlohmann_json)
  target_compile_definitions(${test} PRIVATE GEMMTUNE_CUDA_ROOT="${GEMMTUNE_CUDA_ROOT}"
    GEMMTUNE_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
endforeach()
