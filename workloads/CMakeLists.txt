file(GLOB sources CONFIGURE_DEPENDS *.cpp ggml/*.cpp input/*.cpp models/*.cpp trace/*.cpp)
add_library(etsim_workloads STATIC ${sources})
target_link_libraries(etsim_workloads PUBLIC etsim_runtime Boost::json PRIVATE Threads::Threads)
add_subdirectory(capture)
