# The loader is opened at run time, so that the program also starts on a machine without one.
find_package(Vulkan REQUIRED COMPONENTS glslc)

set(loads "")
foreach(format IN LISTS formats)
  cmake_path(GET format STEM name)
  file(STRINGS ${PROJECT_SOURCE_DIR}/${format} number REGEX "[.]number = ")
  string(REGEX REPLACE ".*[.]number = ([0-9]+).*" "\\1" number "${number}")
  string(APPEND loads "LOAD_IF(${number}, load_${name})\n")
endforeach()
file(CONFIGURE OUTPUT generated/format_list.glsl CONTENT "${loads}")

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
set(modules "")
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv)
  add_custom_command(OUTPUT ${module}
    COMMAND Vulkan::glslc -O -Werror --target-env=vulkan1.1 -I ${CMAKE_CURRENT_BINARY_DIR}/generated
            -MD -MF ${module}.d -o ${module} ${shader}
    DEPENDS ${shader}
    DEPFILE ${module}.d
    COMMENT "Building shader ${name}"
    VERBATIM)
  list(APPEND modules ${module})
endforeach()
list(TRANSFORM shaders REPLACE ".*/(.*)[.]comp" "X(\\1)" OUTPUT_VARIABLE entries)
list(JOIN entries " " entries)
file(CONFIGURE OUTPUT generated/shader_list.hpp CONTENT "#pragma once\n#define ETSIM_SHADERS(X) ${entries}\n")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(etsim_vulkan STATIC ${sources} ${modules})
etsim_compile_by_folder(etsim_vulkan WITH_TOP)
target_include_directories(etsim_vulkan PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(etsim_vulkan PUBLIC etsim_options PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
set_source_files_properties(shaders.cpp PROPERTIES
  OBJECT_DEPENDS "${modules}" COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
