find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# clang-tidy looks for its settings above a batch, not above the files that went into it.
foreach(settings ../.clang-tidy .clang-tidy kernels/.clang-tidy)
  configure_file(${settings} ${settings} COPYONLY)
endforeach()

# Kernels that are compiled for any test. They are filed under their source and compiler, and kept until the code that
# calls the compiler changes.
set(shared_cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
add_custom_command(OUTPUT cache.stamp DEPENDS gemmtune_compile
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${shared_cache}
  COMMAND ${CMAKE_COMMAND} -E touch cache.stamp)
add_custom_target(empty_test_cache ALL DEPENDS cache.stamp)

# gemmtune_test_program(NAME FILE...) builds a program that knows where the others are.
function(gemmtune_test_program name)
  add_executable(${name})
  gemmtune_batch(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_definitions(${name} PRIVATE
    GEMMTUNE_PROGRAM="$<TARGET_FILE:gemmtune_cli>" SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>"
    PROJECT_ROOT="${PROJECT_SOURCE_DIR}" FORMAT_1_FIXTURE="${PROJECT_SOURCE_DIR}/tests/fixtures/format-1.db"
    SHARED_CACHE="${shared_cache}")
  # Tests spend their time compiling, not running.
  target_compile_options(${name} PRIVATE -O0)
endfunction()

# gemmtune_test(NAME SOURCES file... LIBRARIES target... [GPU]) builds one test program. Its tests are labelled `gpu` or
# `host.NAME`; those that need a GPU report as skipped without one.
function(gemmtune_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg GPU "" "SOURCES;LIBRARIES")
  gemmtune_test_program(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(arg_GPU)
    set(properties LABELS gpu RESOURCE_LOCK gpu)
  else()
    set(properties LABELS host.${name})
    add_dependencies(host_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES ${properties} TIMEOUT 600)
endfunction()

add_custom_target(host_tests)
add_dependencies(host_tests empty_test_cache gemmtune_cli scripted_worker)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
