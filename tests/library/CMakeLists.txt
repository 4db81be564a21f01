set(fixture ${PROJECT_SOURCE_DIR}/tests/fixtures/format-1.db)
add_library(library_test_support OBJECT support.cpp)
target_link_libraries(library_test_support PUBLIC gemmtune_shared gemmtune_compile Threads::Threads)
set_source_files_properties(support.cpp PROPERTIES
  COMPILE_DEFINITIONS GEMMTUNE_FIXTURE="${fixture}" OBJECT_DEPENDS ${fixture})

# One test to CTest, since all of its cases share a search.
gemmtune_test_program(library_gpu_test gpu/cases_test.cpp gpu/frontends.cpp gpu/library_test.cpp gpu/main.cpp)
target_sources(library_gpu_test PRIVATE gpu/gemm.cpp)
set_source_files_properties(gpu/gemm.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(library_gpu_test PRIVATE library_test_support GTest::gmock)
add_test(NAME library_gpu_test COMMAND library_gpu_test)
set_tests_properties(library_gpu_test PROPERTIES LABELS gpu RESOURCE_LOCK gpu SKIP_RETURN_CODE 77 TIMEOUT 900)

add_executable(host_costs host_costs.cpp)
target_link_libraries(host_costs PRIVATE library_test_support)
set_target_properties(host_costs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# A program that links to it finds it again when it asks for the driver by name.
add_library(mock_driver SHARED mock/driver.cpp)
target_include_directories(mock_driver PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(mock_driver PRIVATE cxx_std_20)
target_compile_options(mock_driver PRIVATE -O0)
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock)

add_executable(library_client client.c)
add_executable(released_client released_client.c)
target_include_directories(released_client BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/tests/fixtures/release-0.1.0)
foreach(client library_client released_client)
  target_link_libraries(${client} PRIVATE gemmtune_shared)
  set_target_properties(${client} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

gemmtune_test(library_test
  SOURCES calls_test.cpp description_test.cpp epilogue_test.cpp fork_test.cpp items_test.cpp lookup_test.cpp
    measuring_test.cpp other_cards_test.cpp process_test.cpp
  LIBRARIES library_test_support mock_driver gemmtune_lookup gemmtune_measure gemmtune_workload
    nlohmann_json::nlohmann_json)
add_dependencies(library_test library_client released_client)
target_compile_definitions(library_test PRIVATE
  CLIENT="$<TARGET_FILE:library_client>" RELEASED_CLIENT="$<TARGET_FILE:released_client>"
  LIBRARY="$<TARGET_FILE:gemmtune_shared>" MOCK_DRIVER_FOLDER="$<TARGET_FILE_DIR:mock_driver>")
