# The program and the stand-in find their files by relative paths, in the build tree as when installed.
include(CMakePackageConfigHelpers)
set(data_folder share/etsim)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data_folder}/cc)

install(TARGETS etsim RUNTIME DESTINATION bin)
foreach(folder probes traces)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data_folder}/${folder} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION ${data_folder})
endforeach()

# What `etsim cc` adds to a user's sources.
set(kernel_library ${PROJECT_SOURCE_DIR}/kernels/et/lib)
set(cc ${PROJECT_SOURCE_DIR}/sim/cc)
foreach(file ${kernel_library}/start.S ${kernel_library}/kernel.ld ${cc}/support.S ${ETSIM_ISA_MACROS})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${data_folder}/cc/${name} SYMBOLIC)
  install(FILES ${file} DESTINATION ${data_folder}/cc)
endforeach()
file(CREATE_LINK ${cc}/include ${PROJECT_BINARY_DIR}/${data_folder}/cc/include SYMBOLIC)
install(DIRECTORY ${cc}/include DESTINATION ${data_folder}/cc)

# These files work out the prefix from their own place, so links to the sources would not do.
function(etsim_copy_folder source destination)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*)
  foreach(file IN LISTS files)
    configure_file(${source}/${file} ${PROJECT_BINARY_DIR}/${destination}/${file} COPYONLY)
  endforeach()
  install(DIRECTORY ${source}/ DESTINATION ${destination} USE_SOURCE_PERMISSIONS)
endfunction()

etsim_copy_folder(${PROJECT_SOURCE_DIR}/sim/stand_in/platform ${ETSIM_PLATFORM_FOLDER})
etsim_copy_folder(${cc}/include/et-trace ${ETSIM_PLATFORM_FOLDER}/include/et-trace)
install(TARGETS etsim_stand_in LIBRARY DESTINATION ${ETSIM_PLATFORM_FOLDER}/lib)

set(package ${PROJECT_BINARY_DIR}/lib/cmake/etsim)
configure_file(${CMAKE_CURRENT_LIST_DIR}/etsimConfig.cmake ${package}/etsimConfig.cmake COPYONLY)
write_basic_package_version_file(${package}/etsimConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(DIRECTORY ${package} DESTINATION lib/cmake)
