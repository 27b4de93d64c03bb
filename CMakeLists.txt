cmake_minimum_required(VERSION 3.25)
project(etsim VERSION 0.1.0 DESCRIPTION "Cycle-level simulator of the ET-SoC-1" LANGUAGES C CXX)

option(ETSIM_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(ETSIM_INSTALL "Add etsim's files to `cmake --install`" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)  # the build type is the parent's to choose, but an unoptimised chip is of no use
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the stand-in for the vendor's runtime is a shared library
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
set(ETSIM_PLATFORM_FOLDER lib/etsim/et-platform)  # what llama.cpp takes as ET_PLATFORM

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Boost 1.81 REQUIRED COMPONENTS json)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(Elfutils REQUIRED IMPORTED_TARGET libelf libdw)

add_library(etsim_options INTERFACE)
target_include_directories(etsim_options INTERFACE ${PROJECT_SOURCE_DIR})
# Contraction would make results depend on the compiler.
target_compile_options(etsim_options INTERFACE -Wall -Wextra -ffp-contract=off -fno-semantic-interposition)

add_subdirectory(soc)
add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(workloads)
add_subdirectory(sim)
include(Library)
include(Layout)

if(ETSIM_INSTALL)
  include(Install)
endif()
if(ETSIM_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(DebianPackage)
endif()

if(ETSIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
