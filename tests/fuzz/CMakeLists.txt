option(ETSIM_FUZZ "Build the libFuzzer programs, in a build folder of their own; needs Clang" OFF)

if(NOT ETSIM_FUZZ)
  add_library(etsim_fuzz_seeds STATIC seeds.cpp guest_program.cpp)
  target_link_libraries(etsim_fuzz_seeds PUBLIC etsim_test_support)
  add_executable(write_fuzz_seeds write_seeds.cpp)
  target_link_libraries(write_fuzz_seeds PRIVATE etsim_fuzz_seeds)

  add_executable(fuzz_tests replay_test.cpp elf_target.cpp execution_target.cpp trace_target.cpp)
  target_link_libraries(fuzz_tests PRIVATE etsim_sim etsim_fuzz_seeds GTest::gmock_main)
  gtest_discover_tests(fuzz_tests TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  set_target_properties(write_fuzz_seeds fuzz_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  # Only compiled, so that they stay in step and the linter sees them.
  add_library(etsim_fuzzer_entries OBJECT elf_fuzzer.cpp execution_fuzzer.cpp trace_fuzzer.cpp)
  target_link_libraries(etsim_fuzzer_entries PRIVATE etsim_options)
  return()
endif()

# The chip's arrays lie in mapped pages, where only the library's assertions see an index go wrong.
set(checks -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
           -D_GLIBCXX_ASSERTIONS)
foreach(library etsim_isa etsim_soc)
  # Tracing the chip's comparisons would cost much and guide nothing.
  target_compile_options(${library} PRIVATE ${checks} -fno-sanitize-coverage=trace-cmp)
  target_link_options(${library} INTERFACE -fsanitize=address,undefined)
endforeach()

# Each fuzzer takes only the sources that it needs, given as patterns from the project's root.
function(etsim_fuzzed_library name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PUBLIC ${checks})
  target_link_libraries(${name} PUBLIC etsim_options fmt::fmt Boost::json PkgConfig::Elfutils OpenSSL::Crypto)
endfunction()

etsim_fuzzed_library(fuzzed_files runtime/os/files.cpp runtime/os/interruption.cpp runtime/os/process.cpp runtime/os/hash.cpp)
etsim_fuzzed_library(fuzzed_loader runtime/*.cpp)
etsim_fuzzed_library(fuzzed_observers runtime/launch/*.cpp sim/check/*.cpp sim/profile/recorder.cpp sim/result/finding.cpp
                     sim/text/printable.cpp sim/text/text_table.cpp workloads/input/*.cpp)
etsim_fuzzed_library(fuzzed_reader runtime/graph/*.cpp runtime/graph/operations/*.cpp
                     kernels/host/threads.cpp workloads/*.cpp workloads/ggml/*.cpp workloads/input/*.cpp
                     workloads/models/*.cpp workloads/trace/*.cpp)
target_link_libraries(fuzzed_loader PUBLIC fuzzed_files etsim_soc)
target_link_libraries(fuzzed_observers PUBLIC fuzzed_loader)
target_compile_options(fuzzed_observers PRIVATE -fno-sanitize-coverage=trace-cmp)
target_link_libraries(fuzzed_reader PUBLIC fuzzed_files)

function(etsim_fuzzer name library)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp ${name}_target.cpp ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=address,undefined,fuzzer)
endfunction()

etsim_fuzzer(elf fuzzed_loader)
etsim_fuzzer(execution fuzzed_observers guest_program.cpp)
etsim_fuzzer(trace fuzzed_reader)
