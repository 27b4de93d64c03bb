option(ETSIM_FUZZ "Build the libFuzzer programs, in a build folder of their own; needs Clang" OFF)

if(NOT ETSIM_FUZZ)
  add_library(etsim_fuzz_seeds STATIC seeds.cpp guest_program.cpp)
  target_link_libraries(etsim_fuzz_seeds PUBLIC etsim_test_support)
  add_executable(write_fuzz_seeds write_seeds.cpp)
  target_link_libraries(write_fuzz_seeds PRIVATE etsim_fuzz_seeds)

  add_executable(fuzz_tests replay_test.cpp elf_target.cpp execution_target.cpp gdb_target.cpp recording_target.cpp
                 trace_target.cpp)
  target_link_libraries(fuzz_tests PRIVATE etsim_sim etsim_fuzz_seeds GTest::gmock_main)
  gtest_discover_tests(fuzz_tests TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  set_target_properties(write_fuzz_seeds fuzz_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  # Only compiled, so that they stay in step and the linter sees them.
  add_library(etsim_fuzzer_entries OBJECT elf_fuzzer.cpp execution_fuzzer.cpp recording_fuzzer.cpp trace_fuzzer.cpp
              gdb_fuzzer.cpp word_mutator.cpp)
  target_link_libraries(etsim_fuzzer_entries PRIVATE etsim_options)
  return()
endif()

# The chip's arrays lie in mapped pages, where only the library's assertions see an index go wrong.
set(checks -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
           -D_GLIBCXX_ASSERTIONS)
foreach(library etsim_isa etsim_soc etsim_sim)
  # Tracing the chip's comparisons would cost much and guide nothing.
  target_compile_options(${library} PRIVATE ${checks} -fno-sanitize-coverage=trace-cmp)
  target_link_options(${library} INTERFACE -fsanitize=address,undefined)
endforeach()

target_compile_options(etsim_runtime PRIVATE ${checks})
target_compile_options(etsim_workloads PRIVATE ${checks})

function(etsim_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp ${name}_target.cpp ${ARGN})
  target_compile_options(fuzz_${name} PRIVATE ${checks})
  target_link_libraries(fuzz_${name} PRIVATE etsim_sim)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=address,undefined,fuzzer LINKER:--as-needed
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/no_fibers.map)
endfunction()

etsim_fuzzer(elf)
etsim_fuzzer(execution guest_program.cpp)
etsim_fuzzer(gdb)
target_link_options(fuzz_gdb PRIVATE LINKER:--defsym=__wrap___asan_handle_no_return=unpoison_callers,--wrap=__asan_handle_no_return)
etsim_fuzzer(recording word_mutator.cpp)
etsim_fuzzer(trace word_mutator.cpp)
