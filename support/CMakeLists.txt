find_path(GEMMTUNE_XXHASH_INCLUDE xxhash.h REQUIRED)

gemmtune_library(gemmtune_support environment.cpp hash.cpp text.cpp)
target_include_directories(gemmtune_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(gemmtune_support SYSTEM PRIVATE ${GEMMTUNE_XXHASH_INCLUDE})
target_compile_features(gemmtune_support PUBLIC cxx_std_20)
