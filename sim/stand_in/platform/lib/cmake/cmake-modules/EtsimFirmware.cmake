# Clients hand the firmware's images to the vendor's emulator. etsim models the firmware, and opens none of them.
function(etsim_name_firmware package)
  foreach(image IN LISTS ARGN)
    if(NOT TARGET ${package}::${image}.elf)
      add_executable(${package}::${image}.elf IMPORTED GLOBAL)
      set_property(TARGET ${package}::${image}.elf PROPERTY IMPORTED_LOCATION "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
    endif()
  endforeach()
endfunction()
