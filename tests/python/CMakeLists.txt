# Python can't load a sanitized library.
if(GEMMTUNE_SANITIZE)
  return()
endif()

add_library(torch_stand_in SHARED stand_in.cpp)
target_include_directories(torch_stand_in PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_features(torch_stand_in PRIVATE cxx_std_20)
target_link_libraries(torch_stand_in PRIVATE mock_cublas_13 ${CMAKE_DL_LIBS})
set_target_properties(torch_stand_in PROPERTIES OUTPUT_NAME torch_cuda)

add_test(NAME python_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
set_tests_properties(python_package PROPERTIES LABELS python RESOURCE_LOCK gpu TIMEOUT 1800 COST 1000
  ENVIRONMENT "STAND_INS=$<TARGET_FILE:mock_driver>:$<TARGET_FILE:torch_stand_in>")
