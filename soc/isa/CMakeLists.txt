add_library(etsim_isa STATIC access.cpp program.cpp compressed.cpp csr.cpp decode.cpp disassemble.cpp softfloat.cpp standard_table.cpp
                             transcendental.cpp vendor_table.cpp)
target_link_libraries(etsim_isa PUBLIC etsim_options fmt::fmt PRIVATE etsim_host_simd)

target_compile_options(etsim_isa PUBLIC -Wno-psabi)  # vectors cross no boundary between differently built files

add_executable(etsim_write_macros write_macros.cpp)
target_link_libraries(etsim_write_macros PRIVATE etsim_isa etsim_host_simd)
set_target_properties(etsim_write_macros PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(ETSIM_ISA_MACROS ${CMAKE_CURRENT_BINARY_DIR}/et_isa.inc CACHE INTERNAL "The chip's mnemonics as assembler macros")
add_custom_command(OUTPUT ${ETSIM_ISA_MACROS} COMMAND etsim_write_macros ${ETSIM_ISA_MACROS} DEPENDS etsim_write_macros)
add_custom_target(etsim_isa_macros ALL DEPENDS ${ETSIM_ISA_MACROS})
