# One library of etsim's stands in for the vendor's runtime and its device layer.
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
  add_library(runtime::etrt_static ALIAS runtime::etrt)
  add_library(deviceLayer::deviceLayer ALIAS runtime::etrt)
  message(STATUS "The ET runtime is etsim's stand-in: kernels run on a simulated card")
endif()
