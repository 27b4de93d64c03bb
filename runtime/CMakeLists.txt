file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(etsim_runtime STATIC ${sources})
etsim_compile_by_folder(etsim_runtime)
target_link_libraries(etsim_runtime PUBLIC etsim_soc etsim_kernels cereal::cereal
                                    PRIVATE PkgConfig::Elfutils PkgConfig::XxHash OpenSSL::Crypto Boost::headers)
