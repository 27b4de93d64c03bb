file(GLOB generator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/random/*.cpp)
list(FILTER generator_sources EXCLUDE REGEX "write_random_program.cpp$")
add_library(etsim_random_programs STATIC ${generator_sources})
target_link_libraries(etsim_random_programs PUBLIC etsim_test_support)
target_link_libraries(soc_tests PRIVATE etsim_random_programs)
# Tests that include the units' headers must see the same vector types as the chip.
target_link_libraries(soc_tests PRIVATE etsim_host_simd)

add_executable(write_random_program ${CMAKE_CURRENT_LIST_DIR}/random/write_random_program.cpp)
target_link_libraries(write_random_program PRIVATE etsim_random_programs)
set_target_properties(write_random_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The reader of tables, without the rest of the program.
target_sources(soc_tests PRIVATE ${PROJECT_SOURCE_DIR}/sim/text/tsv.cpp)

add_executable(own_memory ${CMAKE_CURRENT_LIST_DIR}/example/own_memory.cpp)
target_link_libraries(own_memory PRIVATE etsim_soc)
set_target_properties(own_memory PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME soc.Example.OwnMemory COMMAND own_memory)

add_executable(protocol_tests ${CMAKE_CURRENT_LIST_DIR}/systemc/protocol_test.cpp)
target_link_libraries(protocol_tests PRIVATE etsim_runtime GTest::gmock)
set_target_properties(protocol_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME soc.SystemC.Protocol COMMAND protocol_tests)
