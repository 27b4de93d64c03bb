# The target `package` makes etsim_VERSION_ARCH.deb. It needs Debian's dpkg-dev and file.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The etsim maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Runs RISC-V kernels on a SystemC model of the Esperanto ET-SoC-1, from one ELF
to a whole token of a language model, checks their results and counts cycles.")
if(ETSIM_AVX2)
  string(APPEND CPACK_PACKAGE_DESCRIPTION "\n\nThis build needs a processor with AVX2 (x86-64-v3).")
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# Only this component: etsim-capture needs a llama.cpp that no Debian package provides.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL etsim)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Beyond the linked libraries: the compiler behind `cc` and `calibrate`, and Vulkan, which is opened at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc-riscv64-unknown-elf, libvulkan1, mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libsystemc-dev, picolibc-riscv64-unknown-elf, slurm-client")
include(CPack)
