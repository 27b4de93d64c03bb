# The functions behind the device headers, which `etsim cc` links where a kernel uses them.
find_path(ETSIM_STB_FOLDER stb_sprintf.h PATH_SUFFIXES stb REQUIRED)
set(ETSIM_DEVICE_LIBRARY ${CMAKE_CURRENT_BINARY_DIR}/device_library/libcm-umode.a CACHE INTERNAL "")
set(folder ${CMAKE_CURRENT_BINARY_DIR}/device_library)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ${ETSIM_STB_FOLDER}/stb_sprintf.h ${folder}/stb_sprintf.h SYMBOLIC)  # without the host's other headers

set(objects "")
foreach(name entries strings text)
  set(source ${PROJECT_SOURCE_DIR}/sim/cc/library/${name}.c)
  list(APPEND objects ${folder}/${name}.o)
  # It must suit every kernel: no compressed instructions, no absolute addresses, no .bss and no C library.
  add_custom_command(OUTPUT ${folder}/${name}.o
    COMMAND ${ETSIM_RISCV_GCC} -march=rv64imf -mabi=lp64f -mcmodel=medany -mno-fdiv -O2 -g -ffreestanding -Wall -Wextra
            -fno-jump-tables -fno-zero-initialized-in-bss -fno-tree-loop-distribute-patterns -ffunction-sections
            -ffile-prefix-map=${folder}/= -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=etsim/
            -I${PROJECT_SOURCE_DIR}/sim/cc/include -isystem ${folder} -Xassembler ${ETSIM_ISA_MACROS}
            -MD -MF ${folder}/${name}.d -c ${source} -o ${folder}/${name}.o
    DEPENDS ${source} ${ETSIM_ISA_MACROS} etsim_isa_macros
    DEPFILE ${folder}/${name}.d
    VERBATIM)
endforeach()
add_custom_command(OUTPUT ${ETSIM_DEVICE_LIBRARY}
  COMMAND riscv64-unknown-elf-ar rcsD ${ETSIM_DEVICE_LIBRARY} ${objects} DEPENDS ${objects} VERBATIM)
add_custom_target(etsim_device_library DEPENDS ${ETSIM_DEVICE_LIBRARY})
