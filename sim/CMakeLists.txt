find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(etsim_sim STATIC ${sources})
target_link_libraries(etsim_sim PUBLIC etsim_workloads)
target_compile_definitions(etsim_sim PUBLIC ETSIM_VERSION="${PROJECT_VERSION}")
# Observers see the harts' vector registers, but pass none by value.
target_compile_options(etsim_sim PUBLIC -Wno-psabi)

add_executable(etsim main.cpp)
target_link_libraries(etsim PRIVATE etsim_sim CLI11::CLI11)
# Optimising the option parser takes long and gains nothing.
target_compile_options(etsim PRIVATE -O0)
