# Installs what Layout.cmake and Library.cmake have laid out, and the manual. The folders are fixed, since the
# files find each other by relative paths.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME etsim)

install(TARGETS etsim etsim_library RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
if(TARGET etsim-capture)
  install(TARGETS etsim-capture RUNTIME DESTINATION bin COMPONENT capture)
endif()
install(DIRECTORY probes traces DESTINATION ${data_folder})
install(FILES ${cc_files} DESTINATION ${data_folder}/cc)
install(DIRECTORY ${cc}/include DESTINATION ${data_folder}/cc)

install(DIRECTORY ${platform}/ DESTINATION ${ETSIM_PLATFORM_FOLDER}
        PATTERN bin/* PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(DIRECTORY ${cc}/include/et-trace DESTINATION ${ETSIM_PLATFORM_FOLDER}/include)
install(TARGETS etsim_stand_in LIBRARY DESTINATION ${ETSIM_PLATFORM_FOLDER}/lib)

install(DIRECTORY ${package} DESTINATION lib/cmake)
foreach(header IN LISTS public_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION include/etsim/${folder})
endforeach()

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/etsim)
install(DIRECTORY docs DESTINATION share/doc/etsim)
install(FILES probes/README.md DESTINATION share/doc/etsim/probes)
