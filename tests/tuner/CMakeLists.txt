find_package(SQLite3 REQUIRED)

gemmtune_test_program(scripted_worker scripted_worker.cpp)
target_link_libraries(scripted_worker PRIVATE gemmtune_measure)

gemmtune_test(tuner_test
  SOURCES bench_test.cpp budget_test.cpp cards_test.cpp cli_test.cpp decisions_test.cpp fleet_test.cpp
    invariance_test.cpp items_test.cpp knowledge_test.cpp merge_test.cpp power_limit_test.cpp range_test.cpp
    ranking_test.cpp retiming_test.cpp search_test.cpp shard_test.cpp sized_test.cpp statistics_test.cpp types_test.cpp
    verify_test.cpp workload_search_test.cpp
  LIBRARIES gemmtune_bench nlohmann_json::nlohmann_json SQLite::SQLite3)
gemmtune_test(tuner_gpu_test GPU SOURCES gpu_test.cpp LIBRARIES gemmtune_search)
