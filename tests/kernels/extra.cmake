find_package(hwy REQUIRED)
target_link_libraries(kernels_tests PRIVATE hwy::hwy)
etsim_add_kernels(kernels_tests kernels/two_hart_exchange_test.cpp
  ${PROJECT_SOURCE_DIR}/kernels/et/testing/faulty_two_hart_norm.cpp)
