# The program finds its data at ../share/etsim from its own folder, in the build tree as when installed.
set(data_folder share/etsim)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data_folder})

install(TARGETS etsim RUNTIME DESTINATION bin)
foreach(folder probes traces)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data_folder}/${folder} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION ${data_folder})
endforeach()
