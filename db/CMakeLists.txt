find_package(SQLite3 3.25 REQUIRED)

add_library(gemmtune_db STATIC audit.cpp database.cpp file.cpp merge.cpp records.cpp rows.cpp schema.cpp sqlite.cpp)
target_link_libraries(gemmtune_db PUBLIC gemmtune_templates PRIVATE SQLite::SQLite3)
