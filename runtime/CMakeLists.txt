file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(etsim_runtime STATIC ${sources})
target_link_libraries(etsim_runtime PUBLIC etsim_soc etsim_kernels PRIVATE PkgConfig::Elfutils OpenSSL::Crypto Boost::headers)
