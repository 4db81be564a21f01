find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)

add_executable(scripted_worker scripted_worker.cpp)
target_link_libraries(scripted_worker PRIVATE gemmtune_measure)
set_target_properties(scripted_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

gemmtune_test(tuner_test ALONE "*Budget*:*AtTheSameTime"
  SOURCES bench_test.cpp budget_test.cpp cli_test.cpp decisions_test.cpp fleet_test.cpp range_test.cpp retiming_test.cpp
    search_test.cpp standings_test.cpp statistics_test.cpp workload_search_test.cpp
  LIBRARIES gemmtune_commands nlohmann_json::nlohmann_json SQLite::SQLite3)
gemmtune_test(tuner_gpu_test GPU SOURCES gpu_test.cpp LIBRARIES gemmtune_search)

foreach(test tuner_test tuner_gpu_test)
  add_dependencies(${test} gemmtune_cli scripted_worker)
  target_compile_definitions(${test} PRIVATE
    GEMMTUNE_PROGRAM="$<TARGET_FILE:gemmtune_cli>" SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>")
endforeach()

gemmtune_test(cluster_test SOURCES merge_test.cpp shard_test.cpp LIBRARIES gemmtune_search nlohmann_json::nlohmann_json)
add_dependencies(cluster_test gemmtune_cli)
target_compile_definitions(cluster_test PRIVATE
  GEMMTUNE_PROGRAM="$<TARGET_FILE:gemmtune_cli>" FORMAT_1_FIXTURE="${PROJECT_SOURCE_DIR}/tests/fixtures/format-1.db")
