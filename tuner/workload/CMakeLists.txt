find_package(nlohmann_json REQUIRED)
find_path(GEMMTUNE_CSV_INCLUDE csv.h REQUIRED)
find_library(GEMMTUNE_CSV_LIBRARY csv REQUIRED)

add_library(gemmtune_workload STATIC cells.cpp column_names.cpp cublaslt_log.cpp header.cpp header_line.cpp
  line_reader.cpp matrix_columns.cpp reading.cpp rows.cpp shape_table.cpp tunableop_file.cpp workload.cpp
  workload_builder.cpp)
target_include_directories(gemmtune_workload SYSTEM PRIVATE ${GEMMTUNE_CSV_INCLUDE})
target_link_libraries(gemmtune_workload PUBLIC gemmtune_templates PRIVATE ${GEMMTUNE_CSV_LIBRARY})
target_sources(gemmtune_workload PRIVATE model.cpp model_config.cpp model_types.cpp)
target_link_libraries(gemmtune_workload PRIVATE nlohmann_json::nlohmann_json)
