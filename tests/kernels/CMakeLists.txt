# Runs the kernel templates on the host: see README.md.
set(stand_ins ${CMAKE_CURRENT_SOURCE_DIR}/stand_in)
set(host_kernels ${CMAKE_CURRENT_BINARY_DIR}/host_kernels)

# Objects, so that the instructions that only a loaded kernel calls are linked in too.
add_library(gemmtune_emulator OBJECT)
gemmtune_batch(gemmtune_emulator
  emulator/banks.cpp emulator/fiber.cpp emulator/global_memory.cpp emulator/half.cpp emulator/launch.cpp
  emulator/machine.cpp emulator/ptx.cpp emulator/ptx_hopper.cpp emulator/ptx_wgmma.cpp emulator/shared_memory.cpp
  emulator/tma.cpp gemm.cpp host_kernel.cpp sampling.cpp)
target_include_directories(gemmtune_emulator BEFORE PUBLIC ${stand_ins})
target_link_libraries(gemmtune_emulator PUBLIC gemmtune_templates GTest::gtest ${CMAKE_DL_LIBS})
# Unlike other tests, these spend their time running.
target_compile_options(gemmtune_emulator PRIVATE -O2)
# GCC remarks on every Arguments that is passed by value, for its alignment.
target_compile_options(gemmtune_emulator PUBLIC -Wno-psabi)
target_compile_definitions(gemmtune_emulator PRIVATE
  GEMMTUNE_HOST_COMPILER="${CMAKE_CXX_COMPILER}" GEMMTUNE_HOST_KERNELS="${host_kernels}"
  GEMMTUNE_SOURCE_ROOT="${PROJECT_SOURCE_DIR}" GEMMTUNE_STAND_INS="${stand_ins}")

gemmtune_test(kernel_tests
  SOURCES awkward_calls_test.cpp conflicts_test.cpp emulator_test.cpp epilogue_test.cpp items_test.cpp random_test.cpp
    sized_test.cpp stream_k_test.cpp
  LIBRARIES gemmtune_emulator)
set_target_properties(kernel_tests PROPERTIES ENABLE_EXPORTS ON)

# A change to a template, a stand-in or the way they are compiled makes the compiled kernels stale.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${stand_ins}/* ${PROJECT_SOURCE_DIR}/kernel_templates/*.cuh
  ${PROJECT_SOURCE_DIR}/kernel_templates/*.hpp)
add_custom_command(OUTPUT host_kernels.stamp DEPENDS ${sources} host_kernel.cpp ${CMAKE_CXX_COMPILER}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${host_kernels}
  COMMAND ${CMAKE_COMMAND} -E touch host_kernels.stamp)
target_sources(kernel_tests PRIVATE host_kernels.stamp)
