find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
link_libraries(fmt::fmt)  # everything here formats with it

add_subdirectory(export)
add_subdirectory(inspect/file)
add_subdirectory(report)
add_subdirectory(template)
add_subdirectory(workload)

gemmtune_library(gemmtune_occupancy inspect/config/occupancy.cpp)
target_link_libraries(gemmtune_occupancy PUBLIC gemmtune_templates)

gemmtune_library(gemmtune_process
  process/channel.cpp process/compile_pool.cpp process/interrupt.cpp process/worker.cpp)
target_link_libraries(gemmtune_process PUBLIC gemmtune_compile Threads::Threads)

gemmtune_library(gemmtune_measure
  measure/checks.cpp measure/cublas.cpp measure/cuda_service.cpp measure/cuda_device.cpp measure/green_context.cpp measure/guard_pages.cpp
  measure/rates.cpp
  measure/fixture.cpp measure/remote.cpp measure/statistics.cpp measure/supervisor.cpp
  measure/stopwatch.cpp measure/timer.cpp)
gemmtune_embed(gemmtune_measure probe_files
  ${CMAKE_CURRENT_SOURCE_DIR}/measure/inputs.hpp ${CMAKE_CURRENT_SOURCE_DIR}/measure/probes.cu
  ${CMAKE_CURRENT_SOURCE_DIR}/measure/elementwise.cu)
target_link_libraries(gemmtune_measure
  PUBLIC gemmtune_process
  PRIVATE gemmtune_cuda_headers nlohmann_json::nlohmann_json)

gemmtune_library(gemmtune_search
  search/work_queue.cpp search/surrogate.cpp search/budget.cpp search/builder.cpp search/family_candidates.cpp search/problem_search.cpp
  search/explorer.cpp search/final.cpp search/fleet.cpp search/precompile.cpp search/general_kernels.cpp search/options.cpp search/range.cpp
  search/search.cpp search/shard.cpp search/ranking.cpp search/context.cpp)
target_compile_definitions(gemmtune_search PUBLIC GEMMTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmtune_search PUBLIC gemmtune_lookup gemmtune_measure gemmtune_workload)

gemmtune_library(gemmtune_results
  results/console.cpp results/output.cpp results/output_file.cpp results/results.cpp results/selection.cpp)
target_link_libraries(gemmtune_results
  PUBLIC gemmtune_user_template
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog_header_only)

gemmtune_library(gemmtune_bench bench/bench.cpp bench/chooser.cpp bench/comparison.cpp verify/verify.cpp)
target_link_libraries(gemmtune_bench PUBLIC gemmtune_results)

gemmtune_library(gemmtune_inspect
  inspect/footprint.cpp inspect/template_inspection.cpp inspect/config/choice.cpp inspect/config/inspection.cpp
  inspect/config/inspection_output.cpp inspect/config/standalone.cpp inspect/file/cures.cpp
  inspect/file/inspection.cpp inspect/file/inspection_output.cpp inspect/file/lenient_compiler.cpp inspect/file/statements.cpp)
target_link_libraries(gemmtune_inspect
  PUBLIC gemmtune_inspect_file gemmtune_occupancy gemmtune_results nlohmann_json::nlohmann_json)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER commands EXCLUDE REGEX "/main\\.cpp$")
gemmtune_library(gemmtune_commands ${commands})
target_compile_definitions(gemmtune_commands PRIVATE
  GEMMTUNE_LIBRARY_FOLDER="$<IF:$<BOOL:${CMAKE_INSTALL_LIBDIR}>,${CMAKE_INSTALL_LIBDIR},lib>")
target_link_libraries(gemmtune_commands
  PUBLIC gemmtune_results
  PRIVATE gemmtune_bench gemmtune_export gemmtune_inspect gemmtune_report)

add_executable(gemmtune_cli cli/main.cpp)
set_target_properties(gemmtune_cli PROPERTIES OUTPUT_NAME gemmtune EXPORT_NAME cli)
target_link_libraries(gemmtune_cli PRIVATE gemmtune_commands CLI11::CLI11)
add_dependencies(gemmtune_cli gemmtune_cublas)
add_executable(gemmtune::cli ALIAS gemmtune_cli)

# Optimising these further would lengthen the first build by more than it could ever save. None goes without, since
# the linker would take its unoptimised copies of std::string's functions for the whole program.
foreach(part bench cli commands export inspect inspect_file results user_template)
  target_compile_options(gemmtune_${part} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
