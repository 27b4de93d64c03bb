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

# A line of stack costs each of 2,048 harts a miss and a write-back. So tuned kernels save no registers, and
# hoist nothing out of loops only to spill it.
set(tuned_flags -fno-move-loop-invariants -ffixed-s0)
foreach(number RANGE 1 11)
  list(APPEND tuned_flags -fcall-used-s${number})
endforeach()

# Compiles a source into et/<name>.o.
function(etsim_compile_kernel name source)
  cmake_path(GET ETSIM_ISA_MACROS PARENT_PATH macro_folder)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/et/${name}.o)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/et)
  add_custom_command(OUTPUT ${object}
    COMMAND ${ETSIM_RISCV_GCC} ${ETSIM_KERNEL_FLAGS} ${ARGN} -std=c++20 -I${PROJECT_SOURCE_DIR}
            -I${PROJECT_BINARY_DIR}/kernels/generated -Wa,-I${macro_folder}
            -MD -MF ${object}.d -MT ${object} -c -o ${object} ${source}
    DEPENDS ${source} ${ETSIM_ISA_MACROS} etsim_isa_macros
    DEPFILE ${object}.d
    COMMENT "Building device kernel ${name}"
    VERBATIM)
endfunction()

# Links objects into et/<name>.elf, for `embedding_source` of `target` to take in with ETSIM_EMBED_ELF.
function(etsim_link_kernel target embedding_source name start)
  set(library ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/et/lib)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/et)
  cmake_path(GET ETSIM_ISA_MACROS PARENT_PATH macro_folder)
  add_custom_command(OUTPUT ${folder}/${name}.elf
    COMMAND ${ETSIM_RISCV_GCC} ${ETSIM_KERNEL_FLAGS} -Wa,-I${macro_folder} -T ${library}/kernel.ld
            -o ${folder}/${name}.elf ${library}/${start} ${folder}/${name}.o ${ARGN}
    DEPENDS ${library}/${start} ${library}/kernel.ld ${folder}/${name}.o ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${name}.elf)
  set_property(SOURCE ${embedding_source} APPEND PROPERTY OBJECT_DEPENDS ${folder}/${name}.elf)
  set_property(SOURCE ${embedding_source} PROPERTY COMPILE_OPTIONS -Wa,-I${folder})
endfunction()

function(etsim_add_kernels target embedding_source)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    if(source MATCHES "/tuned/[^/]*$")
      etsim_compile_kernel(${name} ${source} ${tuned_flags})
      etsim_link_kernel(${target} ${embedding_source} ${name} warm_start.S)
    else()
      etsim_compile_kernel(${name} ${source})
      etsim_link_kernel(${target} ${embedding_source} ${name} start.S)
    endif()
  endforeach()
endfunction()

file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} formats/*.hpp)
add_library(etsim_kernels STATIC catalogue.cpp)
add_subdirectory(host)
add_subdirectory(vulkan)
target_link_libraries(etsim_kernels PUBLIC etsim_options etsim_vulkan)

# Sets `variable` to "X(a) X(b)", for the files a and b.
function(etsim_list_of variable)
  list(TRANSFORM ARGN REPLACE ".*/(.*)[.].pp" "X(\\1)")
  list(JOIN ARGN " " text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

file(GLOB usual_sources CONFIGURE_DEPENDS et/*.cpp et/tuned/*.cpp)
file(GLOB rare_sources CONFIGURE_DEPENDS et/rare/*.cpp et/rare/tuned/*.cpp)
etsim_list_of(format_list ${formats})
etsim_list_of(usual_list ${usual_sources})
etsim_list_of(rare_list ${rare_sources})
list(TRANSFORM formats REPLACE "(.+)" "#include \"\\1\"\n")
string(CONCAT includes ${formats})
file(CONFIGURE OUTPUT generated/format_list.hpp CONTENT "#pragma once\n@includes@#define ETSIM_FORMATS(X) ${format_list}\n")
file(CONFIGURE OUTPUT generated/kernel_list.hpp CONTENT "#pragma once
#define ETSIM_USUAL_KERNELS(X) ${usual_list}
#define ETSIM_KERNELS(X) ETSIM_USUAL_KERNELS(X) ${rare_list}\n")
target_include_directories(etsim_options INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)
etsim_add_kernels(etsim_kernels catalogue.cpp ${usual_sources} ${rare_sources})

# A resident kernel holds the others, each with its name before its symbols. Each one that it holds costs every
# step a little, so the rare ones are only in a second build.
find_program(ETSIM_RISCV_OBJCOPY riscv64-unknown-elf-objcopy REQUIRED)
foreach(kind usual rare)
  foreach(source IN LISTS ${kind}_sources)
    cmake_path(GET source STEM name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/et/${name}.o)
    add_custom_command(OUTPUT ${object}.part
      COMMAND ${ETSIM_RISCV_OBJCOPY} --prefix-symbols=${name}_ ${object} ${object}.part DEPENDS ${object} VERBATIM)
    list(APPEND parts ${object}.part)
  endforeach()
  etsim_compile_kernel(${kind}_resident ${CMAKE_CURRENT_SOURCE_DIR}/et/resident/resident.cpp ${tuned_flags}
    -DETSIM_HELD=$<IF:$<STREQUAL:${kind},usual>,ETSIM_USUAL_KERNELS,ETSIM_KERNELS>)
  etsim_link_kernel(etsim_kernels catalogue.cpp ${kind}_resident warm_start.S ${parts})
endforeach()
