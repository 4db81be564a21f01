gemmtune_test(export_test
  SOURCES command_test.cpp compile_test.cpp dispatcher_test.cpp routes_test.cpp
  LIBRARIES gemmtune_db mock_driver ${CMAKE_DL_LIBS})
target_compile_definitions(export_test PRIVATE GEMMTUNE_PUBLIC_HEADERS="${PROJECT_SOURCE_DIR}/runtime/include")
