# Most of a file's time in the compiler goes on headers that its neighbours include too, so they are compiled as one.

# gemmtune_batch(TARGET FILE...) joins the files into one source of TARGET, so their file-local names must differ. They
# are copied in rather than included, because compilers and clang-tidy make some checks in the main file alone.
function(gemmtune_batch target)
  set(batch "")
  set(earlier_includes "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(FIND "\n${text}" "\nnamespace " end_of_head)
    string(SUBSTRING "\n${text}" 0 ${end_of_head} head)
    string(LENGTH "${head}" length)
    string(SUBSTRING "\n${text}" ${length} -1 body)

    # clang-tidy would take a header that two files include for a duplicate.
    string(REGEX MATCHALL "\n#include [<\"][^>\"]*[>\"]" includes "${head}")
    foreach(include IN LISTS earlier_includes)
      string(REPLACE "${include}" "\n" head "${head}")
    endforeach()
    list(APPEND earlier_includes ${includes})
    string(APPEND batch "#line 1 \"${file}\"${head}${body}")
  endforeach()

  # A target may have a batch for each folder.
  list(GET ARGN 0 first)
  cmake_path(ABSOLUTE_PATH first)
  cmake_path(GET first PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}.${folder}.batch.cpp)
  file(WRITE ${output}.new "${batch}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${output})
endfunction()

# gemmtune_library(NAME FILE...) is a static library of one batch.
function(gemmtune_library name)
  add_library(${name} STATIC)
  gemmtune_batch(${name} ${ARGN})
endfunction()
