# The drop-in for cuBLAS. The Python package has the first part too.
gemmtune_library(gemmtune_cublas_calls calls.cpp cublas.cpp passing_on.cpp)
target_include_directories(gemmtune_cublas_calls PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_features(gemmtune_cublas_calls PUBLIC cxx_std_20)
target_link_libraries(gemmtune_cublas_calls PUBLIC ${CMAKE_DL_LIBS})

# A preloaded C++ runtime would displace a newer one that the program brings.
add_library(gemmtune_cublas SHARED preloaded.cpp $<TARGET_OBJECTS:gemmtune_cublas_calls>)
target_link_libraries(gemmtune_cublas PRIVATE gemmtune_cublas_calls Threads::Threads)
target_link_options(gemmtune_cublas PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gemmtune_cublas PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(gemmtune_cublas gemmtune_shared)
