find_package(hwy REQUIRED)
target_link_libraries(kernels_tests PRIVATE hwy::hwy)
etsim_add_kernels(kernels_tests kernels/two_hart_exchange_test.cpp
  ${PROJECT_SOURCE_DIR}/kernels/et/testing/faulty_two_hart_norm.cpp)

target_link_libraries(kernels_tests PRIVATE etsim_workloads)
add_executable(etsim_vulkan_benchmark benchmarks/vulkan.cpp kernels/vulkan_check.cpp kernels/vulkan_graphs.cpp)
target_link_libraries(etsim_vulkan_benchmark PRIVATE etsim_workloads etsim_test_support)
