gemmtune_test(report_test
  SOURCES command_test.cpp figures_test.cpp page_test.cpp
  LIBRARIES gemmtune_compile gemmtune_report)
