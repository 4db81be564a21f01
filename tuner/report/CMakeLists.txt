gemmtune_library(gemmtune_report
  comparisons.cpp details.cpp effects.cpp funnel.cpp headline.cpp html.cpp overview.cpp padding.cpp page.cpp
  plot.cpp prediction.cpp statistics.cpp survey.cpp)
gemmtune_embed(gemmtune_report report_files ${CMAKE_CURRENT_SOURCE_DIR}/page.css ${CMAKE_CURRENT_SOURCE_DIR}/page.js)
target_compile_definitions(gemmtune_report PRIVATE GEMMTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmtune_report PUBLIC gemmtune_db PRIVATE gemmtune_compile)
