find_package(SQLite3 3.25 REQUIRED)

gemmtune_library(gemmtune_db
  audit.cpp database.cpp file.cpp merge.cpp records.cpp rows.cpp schema.cpp sqlite.cpp staging.cpp succession.cpp
  trial_walk.cpp)
target_link_libraries(gemmtune_db PUBLIC gemmtune_templates PRIVATE SQLite::SQLite3)
