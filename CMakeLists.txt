cmake_minimum_required(VERSION 3.22)
if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()
project(gemmtune VERSION 0.1.0 DESCRIPTION "An autotuner for fp16 and bf16 GEMM on NVIDIA GPUs" LANGUAGES C CXX)

# Inside another project, the default is the library alone.
include(CMakeDependentOption)
option(GEMMTUNE_BUILD_PROGRAM "Build the gemmtune program as well as the library" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(GEMMTUNE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL} GEMMTUNE_BUILD_PROGRAM OFF)
option(GEMMTUNE_INSTALL "Add gemmtune's files to what `cmake --install` installs" ${PROJECT_IS_TOP_LEVEL})
option(GEMMTUNE_WERROR "Treat compiler warnings as errors" OFF)
option(GEMMTUNE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers $<$<BOOL:${GEMMTUNE_WERROR}>:-Werror>)
# GCC 12 sees overlapping copies in every optimised string concatenation.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(GEMMTUNE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The driver's functions are declared with opaque handles, and so never with the very types that they have.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Batch.cmake)
include(cmake/CudaHeaders.cmake)
include(cmake/Embed.cmake)
find_package(Threads REQUIRED)
if(SKBUILD)
  # Python has an SQLite of its own, which a shared one from the wheel could displace.
  find_library(SQLite3_LIBRARY NAMES libsqlite3.a sqlite3)
endif()

# Each folder links only to those before it.
add_subdirectory(support)
add_subdirectory(kernel_templates)
add_subdirectory(db)
add_subdirectory(runtime)
if(GEMMTUNE_BUILD_PROGRAM)
  add_subdirectory(tuner)
  add_subdirectory(runtime/python)
endif()

# The tests spend longer in these, if they are instrumented and unoptimised, than optimising them takes.
foreach(part support templates lookup search workload)
  if(GEMMTUNE_SANITIZE AND TARGET gemmtune_${part})
    target_compile_options(gemmtune_${part} PRIVATE -O1)
  endif()
endforeach()

if(GEMMTUNE_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Package.cmake)
  endif()
endif()

if(GEMMTUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
