find_program(ETSIM_RISCV_GCC riscv64-unknown-elf-gcc REQUIRED)

# Vectors live in every float register but f10-f17, out of the compiler's reach: see et/lib/vector.hpp.
set(vector_registers "")
foreach(number RANGE 31)
  if(number LESS 10 OR number GREATER 17)
    list(APPEND vector_registers -ffixed-f${number})
  endif()
endforeach()

# Stacks are 4,160 bytes with no guard between them. The loader moves a kernel, so there are no jump tables.
set(ETSIM_KERNEL_FLAGS
  -march=rv64imfc -mabi=lp64f -mcmodel=medany -O2 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  -fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=  # the only one that reaches the assembler
  -ffreestanding -nostdlib -fno-exceptions -fno-rtti -fno-jump-tables -ffp-contract=off
  -Wall -Wextra -Wdouble-promotion -Werror=stack-usage=1024 ${vector_registers}
  CACHE INTERNAL "How the cross compiler builds a device kernel")

# Builds each source into <name>.elf, for `embedding_source` of `target` to take in with ETSIM_EMBED_ELF.
function(etsim_add_kernels target embedding_source)
  set(library ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/et/lib)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/et)
  cmake_path(GET ETSIM_ISA_MACROS PARENT_PATH macro_folder)
  file(MAKE_DIRECTORY ${folder})
  set(elfs "")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    set(elf ${folder}/${name}.elf)
    set(start ${library}/start.S)
    if(source MATCHES "/tuned/[^/]*$")
      set(start ${library}/warm_start.S)
    endif()
    # The kernel's source comes last, so that the dependency file is its own.
    add_custom_command(OUTPUT ${elf}
      COMMAND ${ETSIM_RISCV_GCC} ${ETSIM_KERNEL_FLAGS} -std=c++20 -I${PROJECT_SOURCE_DIR} -Wa,-I${macro_folder}
              -T ${library}/kernel.ld -MD -MF ${elf}.d -MT ${elf} -o ${elf} ${start} ${source}
      DEPENDS ${source} ${start} ${library}/kernel.ld ${ETSIM_ISA_MACROS} etsim_isa_macros
      DEPFILE ${elf}.d
      COMMENT "Building device kernel ${name}"
      VERBATIM)
    list(APPEND elfs ${elf})
  endforeach()
  target_sources(${target} PRIVATE ${elfs})
  set_source_files_properties(${embedding_source} PROPERTIES
    OBJECT_DEPENDS "${elfs}" COMPILE_OPTIONS -Wa,-I${folder})
endfunction()

add_library(etsim_kernels STATIC catalogue.cpp)
add_subdirectory(host)
add_subdirectory(vulkan)
target_link_libraries(etsim_kernels PUBLIC etsim_options etsim_vulkan)

file(GLOB device_sources CONFIGURE_DEPENDS et/*.cpp et/tuned/*.cpp)
list(TRANSFORM device_sources REPLACE ".*/(.*)[.]cpp" "X(\\1)" OUTPUT_VARIABLE entries)
list(JOIN entries " " entries)
file(CONFIGURE OUTPUT generated/kernel_list.hpp CONTENT "#pragma once\n#define ETSIM_KERNELS(X) ${entries}\n")
target_include_directories(etsim_kernels PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
etsim_add_kernels(etsim_kernels catalogue.cpp ${device_sources})
