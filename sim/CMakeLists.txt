find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.cpp)
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
list(REMOVE_ITEM sources ${command_sources} ${stand_in_sources})
add_library(etsim_sim STATIC ${sources})
etsim_compile_by_folder(etsim_sim)
target_link_libraries(etsim_sim PUBLIC etsim_workloads)
target_compile_definitions(etsim_sim PUBLIC ETSIM_VERSION="${PROJECT_VERSION}")
# Observers see the harts' vector registers, but pass none by value.
target_compile_options(etsim_sim PUBLIC -Wno-psabi)
include(Provenance)

include(DeviceLibrary)
add_executable(etsim ${command_sources})
add_dependencies(etsim etsim_device_library)
etsim_compile_by_folder(etsim)
target_link_libraries(etsim PRIVATE etsim_sim CLI11::CLI11)
target_compile_options(etsim PRIVATE -O0)  # the commands only call the libraries

# The stand-in for the vendor's runtime. Layout.cmake puts its headers and packages around it.
set(platform ${PROJECT_BINARY_DIR}/${ETSIM_PLATFORM_FOLDER})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/exports.map)
add_library(etsim_stand_in SHARED ${stand_in_sources})
etsim_compile_by_folder(etsim_stand_in)
target_include_directories(etsim_stand_in PUBLIC ${platform}/include)
target_link_libraries(etsim_stand_in PRIVATE etsim_sim ${CMAKE_DL_LIBS})
# It writes its result at exit, so it is never unloaded and destroys none of its statics.
target_link_options(etsim_stand_in PRIVATE
  LINKER:--version-script=${exports},--no-undefined,--as-needed,-z,nodelete,--wrap=__cxa_atexit)
set_target_properties(etsim_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${platform}/lib LINK_DEPENDS ${exports})
add_dependencies(etsim_stand_in etsim)  # its toolchain file calls `etsim cc`
