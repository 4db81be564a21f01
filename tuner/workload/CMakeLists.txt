find_package(nlohmann_json REQUIRED)
find_path(GEMMTUNE_CSV_INCLUDE csv.h REQUIRED)
find_library(GEMMTUNE_CSV_LIBRARY csv REQUIRED)

gemmtune_library(gemmtune_workload
  cells.cpp column_names.cpp cublaslt_log.cpp header.cpp header_line.cpp line_reader.cpp matrix_columns.cpp model.cpp
  model_config.cpp model_layers.cpp model_parts.cpp model_types.cpp reading.cpp rows.cpp shape_table.cpp tower.cpp
  tunableop_file.cpp types.cpp workload.cpp workload_builder.cpp)
target_include_directories(gemmtune_workload SYSTEM PRIVATE ${GEMMTUNE_CSV_INCLUDE})
target_link_libraries(gemmtune_workload
  PUBLIC gemmtune_templates
  PRIVATE ${GEMMTUNE_CSV_LIBRARY} nlohmann_json::nlohmann_json)
