cmake_minimum_required(VERSION 3.25)
project(etsim VERSION 0.1.0 DESCRIPTION "Cycle-level simulator of the ET-SoC-1" LANGUAGES C CXX)

option(ETSIM_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(ETSIM_INSTALL "Add etsim's files to `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
option(ETSIM_UNITY_BUILD "Compile each folder as one file: the first build is quicker, later ones slower" ON)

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
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
find_package(cereal CONFIG REQUIRED)
pkg_check_modules(XxHash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(Elfutils REQUIRED IMPORTED_TARGET libelf libdw)

add_library(etsim_options INTERFACE)
target_include_directories(etsim_options INTERFACE ${PROJECT_SOURCE_DIR})
# Contraction would make results depend on the compiler.
target_compile_options(etsim_options INTERFACE -Wall -Wextra -ffp-contract=off -fno-semantic-interposition)

# Most of a small file's compile time goes on the library headers, so the files of a sub-folder are compiled as one.
# Their local names must therefore differ. WITH_TOP does the same for the files of the current folder.
function(etsim_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(ARGV1 STREQUAL WITH_TOP OR NOT folder STREQUAL .)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ETSIM_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)  # meant for headers
endfunction()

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
