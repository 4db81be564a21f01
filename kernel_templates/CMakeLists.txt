file(GLOB templates CONFIGURE_DEPENDS */*.cuh */*.hpp)
list(FILTER templates EXCLUDE REGEX "/family\\.hpp$")  # it is for the host alone

gemmtune_library(gemmtune_templates
  arch.cpp cards.cpp common_space.cpp config.cpp cost_model.cpp family.cpp items.cpp problem.cpp render.cpp
  shared_access.cpp space.cpp)
gemmtune_embed(gemmtune_templates template_files ${templates})
target_link_libraries(gemmtune_templates PUBLIC gemmtune_support)

# Families use the same names for their own things, so each is a batch apart.
file(GLOB families CONFIGURE_DEPENDS */family.cpp)
foreach(family IN LISTS families)
  cmake_path(GET family PARENT_PATH folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  gemmtune_batch(gemmtune_templates ${sources})
endforeach()
