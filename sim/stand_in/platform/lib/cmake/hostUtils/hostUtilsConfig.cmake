include("${CMAKE_CURRENT_LIST_DIR}/../runtime/runtimeConfig.cmake")
