cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# etsim_add_kernel(<name> <source>... [OPTIONS <option>...] [LINKER_SCRIPT <file>] [OUTPUT_DIRECTORY <folder>])
# Adds the target <name>, which builds <name>.elf with `etsim cc`. Its property ELF holds the file's path.
function(etsim_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 kernel "" "LINKER_SCRIPT;OUTPUT_DIRECTORY" "SOURCES;OPTIONS")
  set(sources ${kernel_UNPARSED_ARGUMENTS} ${kernel_SOURCES})
  if(NOT sources)
    message(FATAL_ERROR "etsim_add_kernel(${name}) has no sources")
  endif()
  get_filename_component(folder "${kernel_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  set(object_folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.objects")
  file(MAKE_DIRECTORY "${folder}" "${object_folder}")

  set(objects "")
  foreach(source IN LISTS sources)
    get_filename_component(source "${source}" ABSOLUTE)
    list(LENGTH objects index)
    set(object "${object_folder}/${index}.o")
    # The preprocessor does not run on plain assembly, so that has no list of headers.
    set(header_list DEPFILE "${object}.d")
    if(source MATCHES "\\.s$")
      set(header_list "")
    endif()
    add_custom_command(OUTPUT "${object}"
      COMMAND etsim::etsim cc -c "${source}" -o "${object}" -MD -MF "${object}.d" ${kernel_OPTIONS}
      DEPENDS "${source}" etsim::etsim
      ${header_list}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
  endforeach()

  set(script "")
  if(kernel_LINKER_SCRIPT)
    get_filename_component(script "${kernel_LINKER_SCRIPT}" ABSOLUTE)
    list(APPEND kernel_OPTIONS -T "${script}")
  endif()
  set(elf "${folder}/${name}.elf")
  add_custom_command(OUTPUT "${elf}"
    COMMAND etsim::etsim cc ${objects} -o "${elf}" ${kernel_OPTIONS}
    DEPENDS ${objects} ${script}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${elf}")
  set_property(TARGET ${name} PROPERTY ELF "${elf}")
endfunction()

cmake_policy(POP)
