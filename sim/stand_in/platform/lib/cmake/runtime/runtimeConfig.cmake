# One library of etsim's stands in for the vendor's runtime, its device layer, its logging and its emulator.
if(NOT TARGET runtime::etrt)
  get_filename_component(etsim_platform "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(runtime::etrt SHARED IMPORTED GLOBAL)
  set_target_properties(runtime::etrt PROPERTIES
    IMPORTED_LOCATION "${etsim_platform}/lib/libetsim_stand_in.so"
    IMPORTED_SONAME libetsim_stand_in.so
    INTERFACE_INCLUDE_DIRECTORIES "${etsim_platform}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    # The client expects a static library, so it would not look for this one once it is installed.
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${etsim_platform}/lib")
  foreach(name runtime::etrt_static deviceLayer::deviceLayer hostUtils::logging sw-sysemu::sw-sysemu g3log)
    if(NOT TARGET ${name})
      add_library(${name} ALIAS runtime::etrt)
    endif()
  endforeach()
  message(STATUS "The ET runtime is etsim's stand-in: kernels run on a simulated card")
endif()
