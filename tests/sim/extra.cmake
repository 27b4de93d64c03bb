add_dependencies(sim_tests etsim)
target_compile_definitions(sim_tests PRIVATE ETSIM_PROGRAM="$<TARGET_FILE:etsim>"
                           ETSIM_BUILD_DIR="${PROJECT_BINARY_DIR}" ETSIM_CMAKE="${CMAKE_COMMAND}")
