file(GLOB embedded CONFIGURE_DEPENDS embedded/*.hpp ${PROJECT_SOURCE_DIR}/runtime/launch/*.hpp)

gemmtune_library(gemmtune_export
  config_header.cpp cpp_text.cpp defines_header.cpp header.cpp kernel_header.cpp rows.cpp)
gemmtune_embed(gemmtune_export exported_files ${embedded} ${PROJECT_SOURCE_DIR}/kernel_templates/epilogue.hpp
  ${PROJECT_SOURCE_DIR}/kernel_templates/gemm.hpp ${PROJECT_SOURCE_DIR}/kernel_templates/recipe.hpp)
target_compile_definitions(gemmtune_export PRIVATE GEMMTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmtune_export PUBLIC gemmtune_db PRIVATE gemmtune_lookup)
