include(${platform}/lib/cmake/riscv64-ec-toolchain.cmake)
include(DeviceUtils)
find_package(et-common-libs REQUIRED)
find_package(esperantoTrace REQUIRED)

set(LINKER_SCRIPT own.ld)
add_riscv_executable(scale scale.c own_start.S)
target_link_libraries(scale.elf PRIVATE et-common-libs::cm-umode)
target_compile_options(scale.elf PRIVATE -O3 -g0)
target_link_options(scale.elf PRIVATE LINKER:--defsym=BASE_ADDRESS=0x8006000000,--emit-relocs)
add_custom_command(TARGET scale.elf POST_BUILD
  COMMAND ${CMAKE_STRIP} --strip-debug $<TARGET_FILE:scale.elf>
  COMMAND ${CMAKE_OBJDUMP} -dS $<TARGET_FILE:scale.elf> > scale.txt)
