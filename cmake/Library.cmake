# libetsim: the chip and its driver for other projects, as docs/systemc.md describes them. It is shared, so that
# its users need none of our dependencies but SystemC.
set(public_headers
  runtime/device.hpp runtime/elf_file.hpp soc/chip.hpp soc/config.hpp soc/counters.hpp soc/fabric/dram.hpp
  soc/launch.hpp soc/memory_map.hpp soc/simulation.hpp soc/zero_pages.hpp)
set(library_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
get_target_property(library_definitions etsim_soc INTERFACE_COMPILE_DEFINITIONS)

# A project that builds etsim as a part of itself sees only these too.
foreach(header IN LISTS public_headers)
  cmake_path(GET header PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/etsim/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/include/etsim/${header} SYMBOLIC)
endforeach()

add_library(etsim_library SHARED
  $<TARGET_OBJECTS:etsim_soc> "$<FILTER:$<TARGET_OBJECTS:etsim_runtime>,INCLUDE,/(device|elf_file)[^/]*$>")
add_library(etsim::libetsim ALIAS etsim_library)
target_include_directories(etsim_library SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include/etsim)
target_compile_definitions(etsim_library INTERFACE ${library_definitions})
target_compile_features(etsim_library INTERFACE cxx_std_20)
target_link_libraries(etsim_library PUBLIC PkgConfig::SystemC PRIVATE etsim_runtime)
target_link_options(etsim_library PRIVATE LINKER:--as-needed)
set_target_properties(etsim_library PROPERTIES
  OUTPUT_NAME etsim SOVERSION ${library_version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
