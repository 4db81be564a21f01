gemmtune_test(workload_test
  SOURCES columns_test.cpp cublaslt_test.cpp epilogues_test.cpp lines_test.cpp matrices_test.cpp model_test.cpp property_test.cpp
    shape_table_test.cpp shapes_command_test.cpp tunableop_test.cpp types_test.cpp workload_test.cpp
  LIBRARIES gemmtune_workload nlohmann_json::nlohmann_json)
target_compile_definitions(workload_test PRIVATE GEMMTUNE_SUITE="${PROJECT_SOURCE_DIR}/benchmarks/suite.csv")
