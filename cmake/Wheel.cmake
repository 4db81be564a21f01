# Readies a build that pip has started. It comes before `project`, which needs a compiler.

execute_process(COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/../scripts/setup --only-install
  OUTPUT_VARIABLE cuda_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(GEMMTUNE_CUDA_ROOT ${cuda_root} CACHE PATH "")
