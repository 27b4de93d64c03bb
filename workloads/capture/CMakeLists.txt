# A program of its own, because llama.cpp is optional and may bring a newer C++ library than etsim's.
set(ETSIM_LLAMA_PREFIX "$ENV{ETSIM_LLAMA_PREFIX}" CACHE PATH "Where llama.cpp is installed; `etsim capture` needs it")
if(NOT ETSIM_LLAMA_PREFIX)
  return()
endif()

# Not through its CMake package, which wants the development files of every back end that it was built with.
add_executable(etsim-capture arena.cpp graph_recorder.cpp main.cpp unrounded.cpp)
find_library(llama_library llama PATHS ${ETSIM_LLAMA_PREFIX} PATH_SUFFIXES lib lib64
             NO_DEFAULT_PATH NO_CACHE REQUIRED)
cmake_path(GET llama_library PARENT_PATH llama_folder)
add_library(etsim_ggml INTERFACE)
target_include_directories(etsim_ggml SYSTEM INTERFACE ${ETSIM_LLAMA_PREFIX}/include)
target_link_libraries(etsim_ggml INTERFACE -lggml -lggml-base)
target_link_options(etsim_ggml INTERFACE -L${llama_folder} LINKER:-rpath,${llama_folder},--allow-shlib-undefined)
target_link_libraries(etsim-capture PRIVATE etsim_workloads -lllama etsim_ggml)
