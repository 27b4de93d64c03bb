# The build tree is laid out as an installed prefix is: the program and the stand-in find their files by relative
# paths, and find_package takes either.
include(CMakePackageConfigHelpers)
set(data_folder share/etsim)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data_folder}/cc)

foreach(folder probes traces)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data_folder}/${folder} SYMBOLIC)
endforeach()

# What `etsim cc` adds to a user's sources.
set(kernel_library ${PROJECT_SOURCE_DIR}/kernels/et/lib)
set(cc ${PROJECT_SOURCE_DIR}/sim/cc)
set(cc_files ${kernel_library}/start.S ${kernel_library}/kernel.ld ${cc}/support.S ${ETSIM_ISA_MACROS}
             ${cc}/no_attributes.ld ${ETSIM_DEVICE_LIBRARY})
foreach(file IN LISTS cc_files ITEMS ${cc}/include)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${data_folder}/cc/${name} SYMBOLIC)
endforeach()

# These files work out the prefix from their own place, so links to the sources would not do.
function(etsim_copy_folder source destination)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*)
  foreach(file IN LISTS files)
    configure_file(${source}/${file} ${PROJECT_BINARY_DIR}/${destination}/${file} COPYONLY)
  endforeach()
endfunction()

set(platform ${PROJECT_SOURCE_DIR}/sim/stand_in/platform)
etsim_copy_folder(${platform} ${ETSIM_PLATFORM_FOLDER})
etsim_copy_folder(${cc}/include/et-trace ${ETSIM_PLATFORM_FOLDER}/include/et-trace)

set(package ${PROJECT_BINARY_DIR}/lib/cmake/etsim)
configure_file(${CMAKE_CURRENT_LIST_DIR}/etsimConfig.cmake.in ${package}/etsimConfig.cmake @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake ${package}/AddKernel.cmake COPYONLY)
write_basic_package_version_file(${package}/etsimConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# A parent project gets the names that the package gives.
add_executable(etsim::etsim ALIAS etsim)
set(ETSIM_ET_PLATFORM ${PROJECT_BINARY_DIR}/${ETSIM_PLATFORM_FOLDER} CACHE INTERNAL "The stand-in's folder")
include(AddKernel)
