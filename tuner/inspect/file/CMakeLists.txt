gemmtune_library(gemmtune_inspect_file
  call_graph.cpp causes.cpp cubin.cpp diagnosis.cpp examination.cpp explain.cpp line_table.cpp names.cpp
  nvcc_compiler.cpp nvrtc_compiler.cpp origins.cpp ptx.cpp sources.cpp user_file.cpp temp_dir.cpp)
target_link_libraries(gemmtune_inspect_file PUBLIC gemmtune_process)
