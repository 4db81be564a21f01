find_package(fmt REQUIRED)

gemmtune_library(gemmtune_study harness.cpp recording.cpp scores.cpp)
target_link_libraries(gemmtune_study PUBLIC gemmtune_search fmt::fmt)
target_compile_definitions(gemmtune_study PRIVATE GEMMTUNE_PROGRAM="$<TARGET_FILE:gemmtune_cli>")

add_executable(record_trials record.cpp)
add_executable(record_sustained record_sustained.cpp)
add_executable(fit_model fit.cpp)
add_executable(challenge_winners challenge.cpp)
foreach(tool record_trials record_sustained fit_model challenge_winners)
  target_link_libraries(${tool} PRIVATE gemmtune_study)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

gemmtune_test(model_test SOURCES model_test.cpp LIBRARIES gemmtune_study)
target_compile_definitions(model_test PRIVATE RECORDING="${PROJECT_SOURCE_DIR}/tests/fixtures/h200-trials.txt"
  SUSTAINED_RECORDING="${PROJECT_SOURCE_DIR}/tests/fixtures/h200-sustained.txt")
