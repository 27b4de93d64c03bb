add_dependencies(sim_tests etsim)
target_compile_definitions(sim_tests PRIVATE ETSIM_PROGRAM="$<TARGET_FILE:etsim>"
                           ETSIM_BUILD_DIR="${PROJECT_BINARY_DIR}" ETSIM_CMAKE="${CMAKE_COMMAND}")
etsim_add_kernels(sim_tests sim/check_norm_test.cpp ${PROJECT_SOURCE_DIR}/kernels/et/testing/faulty_two_hart_norm.cpp)
target_sources(sim_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/kernels/random_nodes.cpp)

add_executable(stand_in_client sim/stand_in/client.cpp)
target_link_libraries(stand_in_client PRIVATE etsim_stand_in)
set_target_properties(stand_in_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(sim_tests stand_in_client)
target_compile_definitions(sim_tests PRIVATE ETSIM_STAND_IN_CLIENT="$<TARGET_FILE:stand_in_client>")

add_executable(tiny_model sim/tiny_model/host.cpp)
target_link_libraries(tiny_model PRIVATE etsim_stand_in)
set_target_properties(tiny_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(sim_tests tiny_model)
target_compile_definitions(sim_tests PRIVATE ETSIM_TINY_MODEL="$<TARGET_FILE:tiny_model>")

# The field cases build these themselves. This tells the linter how.
add_library(field_hosts OBJECT EXCLUDE_FROM_ALL data/field/calls/host.cpp data/field/clock/host.cpp
            data/field/launcher/host.cpp)
target_link_libraries(field_hosts PRIVATE etsim_stand_in)
