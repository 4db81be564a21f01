gemmtune_library(gemmtune_compile
  compile/cache.cpp compile/job.cpp compile/nvrtc.cpp compile/resources.cpp compile/screen.cpp)
target_link_libraries(gemmtune_compile PUBLIC gemmtune_db PRIVATE gemmtune_cuda_headers)
target_compile_definitions(gemmtune_compile PRIVATE GEMMTUNE_BUILT_WITH_NVRTC="${GEMMTUNE_NVRTC_LIBRARY}")

gemmtune_library(gemmtune_lookup
  lookup/advantage.cpp lookup/catalog.cpp lookup/defaults.cpp lookup/nearest.cpp lookup/slot.cpp lookup/sources.cpp)
target_link_libraries(gemmtune_lookup PUBLIC gemmtune_compile)

gemmtune_library(gemmtune_api library/api.cpp library/engine.cpp library/fork_guard.cpp library/recorder.cpp)
target_include_directories(gemmtune_api PUBLIC include)
target_link_libraries(gemmtune_api PUBLIC gemmtune_lookup)

# What a C compiler doesn't link by itself, which is chiefly the C++ runtime.
set(system_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM system_libraries ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(APPEND system_libraries pthread ${CMAKE_DL_LIBS})
set(GEMMTUNE_SYSTEM_LIBRARIES ${system_libraries} PARENT_SCOPE)

# libgemmtune is all of the above in one file.
find_package(SQLite3 REQUIRED)
foreach(kind SHARED STATIC)
  string(TOLOWER gemmtune_${kind} library)
  add_library(${library} ${kind})
  foreach(part support templates db compile lookup api)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:gemmtune_${part}>)
  endforeach()
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE SQLite::SQLite3 ${system_libraries})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME gemmtune
    LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

# It is never unloaded, since the driver calls back into it when a captured graph is destroyed.
set_target_properties(gemmtune_shared PROPERTIES EXPORT_NAME gemmtune VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(gemmtune_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map LINKER:-z,nodelete)

# For those who compile a kernel themselves, from an exported config.
add_library(gemmtune_kernel_templates INTERFACE)
target_include_directories(gemmtune_kernel_templates INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
set_target_properties(gemmtune_kernel_templates PROPERTIES EXPORT_NAME kernel_templates)

add_library(gemmtune::gemmtune ALIAS gemmtune_shared)
add_library(gemmtune::gemmtune_static ALIAS gemmtune_static)
add_library(gemmtune::kernel_templates ALIAS gemmtune_kernel_templates)

add_subdirectory(preload)
