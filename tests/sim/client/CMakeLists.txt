# Somebody else's project. It uses an installed etsim, or with -DETSIM_URL=... fetches and builds one.
cmake_minimum_required(VERSION 3.25)
project(client CXX)

if(ETSIM_URL)
  include(FetchContent)
  FetchContent_Declare(etsim GIT_REPOSITORY ${ETSIM_URL} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(etsim)
else()
  find_package(etsim 0.1 REQUIRED)
endif()

etsim_add_kernel(square square.c)

add_executable(launch launch.cpp)
target_link_libraries(launch PRIVATE etsim::libetsim)

add_custom_target(token COMMAND etsim::etsim run llama32-1b-decode --layers 1 USES_TERMINAL)
