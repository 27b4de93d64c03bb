find_package(hwy REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(etsim_kernels PRIVATE ${sources})
target_link_libraries(etsim_kernels PRIVATE hwy::hwy Boost::headers Threads::Threads)
