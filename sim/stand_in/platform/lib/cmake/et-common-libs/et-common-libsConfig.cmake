# `etsim cc` finds the etsoc/ headers by itself.
if(NOT TARGET et-common-libs::cm-umode)
  add_library(et-common-libs::cm-umode INTERFACE IMPORTED)
  # ggml's kernels look for its headers only where llama.cpp keeps them. This lets ggml build alone too.
  if(PROJECT_NAME STREQUAL "ggml")
    target_include_directories(et-common-libs::cm-umode INTERFACE "${PROJECT_SOURCE_DIR}/include"
                               "${PROJECT_SOURCE_DIR}/src")
    set_property(TARGET et-common-libs::cm-umode PROPERTY IMPORTED_NO_SYSTEM ON)
  endif()
endif()
