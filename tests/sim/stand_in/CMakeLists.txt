# A user's project, which finds the vendor's platform and builds its kernels the way llama.cpp does.
cmake_minimum_required(VERSION 3.25)
project(client C CXX ASM)

set(platform $ENV{ET_PLATFORM})
list(APPEND CMAKE_PREFIX_PATH ${platform}/lib/cmake)
list(APPEND CMAKE_MODULE_PATH ${platform}/lib/cmake ${platform}/lib/cmake/cmake-modules)
include(aifoundry-utils/ProjectFunctions)
find_package(runtime REQUIRED)

add_subdirectory(kernels)
add_executable(client client.cpp)
set_target_properties(client PROPERTIES CXX_STANDARD 17)
target_link_libraries(client PRIVATE runtime::etrt_static deviceLayer::deviceLayer)
