# The program finds its data at ../share/etsim from its own folder, in the build tree as when installed.
set(data_folder share/etsim)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data_folder}/cc)

install(TARGETS etsim RUNTIME DESTINATION bin)
foreach(folder probes traces)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data_folder}/${folder} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION ${data_folder})
endforeach()

# What `etsim cc` adds to a user's sources.
set(kernel_library ${PROJECT_SOURCE_DIR}/kernels/et/lib)
foreach(file ${kernel_library}/start.S ${kernel_library}/kernel.ld ${ETSIM_ISA_MACROS})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${data_folder}/cc/${name} SYMBOLIC)
  install(FILES ${file} DESTINATION ${data_folder}/cc)
endforeach()
