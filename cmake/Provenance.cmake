# Compiles into etsim_sim what it was built from. The script runs at every build, and rewrites its one small
# source file only when a fact has changed.
find_package(Git QUIET)  # a source archive has no commit to name
execute_process(COMMAND ${ETSIM_RISCV_GCC} -dumpfullversion
  OUTPUT_VARIABLE kernel_compiler_version OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info/build_info.cpp)
add_custom_target(etsim_build_info
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${build_info} -DGIT=${GIT_EXECUTABLE}
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
          "-DKERNEL_COMPILER=GNU ${kernel_compiler_version}"
          -P ${CMAKE_CURRENT_LIST_DIR}/WriteBuildInfo.cmake
  BYPRODUCTS ${build_info}
  COMMENT "Noting the commit"
  VERBATIM)
target_sources(etsim_sim PRIVATE ${build_info})
