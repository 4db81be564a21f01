gemmtune_test(template_test SOURCES command_test.cpp compile_test.cpp headers_test.cpp search_test.cpp source_test.cpp
  LIBRARIES gemmtune_user_template nlohmann_json::nlohmann_json)
gemmtune_test(template_gpu_test GPU SOURCES gpu_test.cpp LIBRARIES gemmtune_support nlohmann_json::nlohmann_json)
