find_package(GTest REQUIRED)
include(GoogleTest)

# gemmtune_test(NAME SOURCES file... LIBRARIES target... [GPU] [ALONE filter]) builds one test program. Its tests are
# labelled `gpu` or `host`; those that need a GPU report as skipped without one. Those that ALONE matches watch the
# clock, so nothing runs beside them.
function(gemmtune_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg GPU ALONE "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # Tests spend their time compiling, not running.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_GPU)
    set(properties LABELS gpu RESOURCE_LOCK gpu)
  else()
    set(properties LABELS host)
  endif()
  set(discovery DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES ${properties} TIMEOUT 600)
  gtest_discover_tests(${name} TEST_FILTER "-${arg_ALONE}" ${discovery})
  if(arg_ALONE)
    gtest_discover_tests(${name} TEST_FILTER ${arg_ALONE} ${discovery} RUN_SERIAL ON)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
