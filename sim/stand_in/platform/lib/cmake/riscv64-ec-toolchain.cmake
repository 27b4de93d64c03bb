# Builds kernels with `etsim cc`. It serves as a toolchain file, or included in one folder of a host project.
get_filename_component(etsim_platform "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR riscv64)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER "${etsim_platform}/bin/etsim-cc")
  set(CMAKE_${language}_USING_LINKER_LLD -fuse-ld=bfd)  # Debian's cross compiler has no other
  if(CMAKE_${language}_COMPILE_OBJECT AND NOT CMAKE_CROSSCOMPILING)
    set(CMAKE_${language}_FLAGS "")  # they were meant for the host
    set(CMAKE_EXE_LINKER_FLAGS "")
    # Findings and profiles name source lines, so these outlast a -g0. They do not change the code.
    string(APPEND CMAKE_${language}_COMPILE_OBJECT " -g1")
  endif()
endforeach()

foreach(tool ar nm objcopy ranlib readelf size)
  string(TOUPPER ${tool} variable)
  set(CMAKE_${variable} riscv64-unknown-elf-${tool})
endforeach()
set(CMAKE_OBJDUMP "${etsim_platform}/bin/etsim-objdump")
set(CMAKE_STRIP true)  # keeps the source lines
