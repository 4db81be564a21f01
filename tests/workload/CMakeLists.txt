find_package(nlohmann_json REQUIRED)

gemmtune_test(workload_test
  SOURCES columns_test.cpp cublaslt_test.cpp lines_test.cpp matrices_test.cpp property_test.cpp shape_table_test.cpp
    shapes_command_test.cpp tunableop_test.cpp workload_test.cpp
  LIBRARIES gemmtune_workload nlohmann_json::nlohmann_json)
add_dependencies(workload_test gemmtune_cli)
target_compile_definitions(workload_test PRIVATE
  GEMMTUNE_PROGRAM="$<TARGET_FILE:gemmtune_cli>" GEMMTUNE_SUITE="${PROJECT_SOURCE_DIR}/benchmarks/suite.csv")
target_sources(workload_test PRIVATE model_test.cpp)
