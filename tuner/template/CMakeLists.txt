gemmtune_library(gemmtune_user_template
  launch_check.cpp definitions.cpp device_code.cpp diagnosis.cpp launch_parts.cpp own_launch.cpp parameters.cpp excerpt.cpp includes.cpp outline.cpp settings.cpp stand_ins.cpp template_file.cpp
  template_search.cpp tokens.cpp user_template.cpp)
target_link_libraries(gemmtune_user_template PUBLIC gemmtune_search PRIVATE gemmtune_inspect_file gemmtune_occupancy)
