add_library(etsim_soc STATIC config.cpp)
target_link_libraries(etsim_soc PUBLIC etsim_options fmt::fmt)
