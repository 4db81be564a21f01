gemmtune_test(db_test
  SOURCES damage_test.cpp database_test.cpp merge_failure_test.cpp merge_test.cpp process_test.cpp succession_test.cpp
  LIBRARIES gemmtune_db)
