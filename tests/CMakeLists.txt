find_package(GTest REQUIRED)
include(GoogleTest)

# The work is done in the optimised libraries; optimising the tests would only slow their build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(etsim_test_support STATIC ${support_sources})
target_link_libraries(etsim_test_support PUBLIC etsim_runtime)
target_compile_definitions(etsim_test_support PRIVATE ETSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(etsim_test_support PRIVATE ETSIM_ISA_MACROS="${ETSIM_ISA_MACROS}")
add_dependencies(etsim_test_support etsim_isa_macros)

# These need large packages, or minutes. They get the label `extra`, and only `./test.sh --all` runs them.
string(JOIN : extra_tests
  Accuracy.TheSlowestProbes* Cc.OffersTheCLibrary* Installed.TheDebianPackage* Profile.CallgrindAnnotate*
  Profile.TheGuides* Report.Draws* Report.NamesStay* Report.SaysWhat*
  Sweep.GoesOutAsASlurmArray*)

# Each folder is one program, FOLDER_tests. Its extra.cmake, if it has one, may add to that target.
foreach(folder soc kernels runtime workloads sim)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE etsim_${folder} etsim_test_support GTest::gmock_main)
  target_precompile_headers(${folder}_tests PRIVATE <gtest/gtest.h> <gmock/gmock.h> <filesystem> <random>
                            <boost/json/value.hpp> <fmt/format.h>)
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/extra.cmake OPTIONAL)
  gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. TEST_FILTER -${extra_tests}
                       DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endforeach()
gtest_discover_tests(sim_tests TEST_PREFIX sim. TEST_FILTER ${extra_tests} PROPERTIES LABELS extra
                     DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_executable(etsim_benchmark benchmarks/speed.cpp)
target_link_libraries(etsim_benchmark PRIVATE etsim_sim)
target_compile_definitions(etsim_benchmark PRIVATE ETSIM_PROGRAM="$<TARGET_FILE:etsim>"
                           ETSIM_BENCHMARK_KERNEL="${CMAKE_CURRENT_SOURCE_DIR}/benchmarks/add.c")
add_dependencies(etsim_benchmark etsim)

add_executable(etsim_host_benchmark benchmarks/host.cpp)
target_link_libraries(etsim_host_benchmark PRIVATE etsim_kernels fmt::fmt)

if(TARGET etsim-capture)
  target_sources(sim_tests PRIVATE sim/capture/capture_test.cpp)
  add_dependencies(sim_tests etsim-capture)
  add_executable(etsim_ggml_benchmark benchmarks/ggml.cpp)
  target_link_libraries(etsim_ggml_benchmark PRIVATE etsim_kernels etsim_ggml fmt::fmt)
  add_test(NAME kernels.Formats.DequantiseAsGgmlDoes COMMAND etsim_ggml_benchmark formats)
endif()

add_subdirectory(fuzz)
