include(CheckCXXSourceRuns)
check_cxx_source_runs("
  int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\") && __builtin_cpu_supports(\"bmi2\")); }"
  ETSIM_HOST_HAS_AVX2)
option(ETSIM_AVX2 "Run the chip's vector instructions on AVX2; the program then needs x86-64-v3" ${ETSIM_HOST_HAS_AVX2})

add_library(etsim_host_simd INTERFACE)
if(ETSIM_AVX2)
  target_compile_options(etsim_host_simd INTERFACE -march=x86-64-v3)
else()
  message(STATUS "Without AVX2 the chip's arithmetic takes the slower, portable path")
endif()

add_subdirectory(isa)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX ^isa/)
add_library(etsim_soc STATIC ${sources})
etsim_compile_by_folder(etsim_soc WITH_TOP)
target_link_libraries(etsim_soc PUBLIC etsim_options etsim_isa fmt::fmt PkgConfig::SystemC Threads::Threads
                                PRIVATE etsim_host_simd Boost::headers)
if(ETSIM_AVX2)
  find_package(asmjit CONFIG REQUIRED)
  # Debian's archive reaches `stderr` in a way that no shared library may. This copy takes it from translator.cpp.
  get_target_property(debians_asmjit asmjit::asmjit LOCATION)
  set(asmjit ${CMAKE_CURRENT_BINARY_DIR}/libasmjit.a)
  add_custom_command(OUTPUT ${asmjit} DEPENDS ${debians_asmjit}
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym stderr=etsim_asmjit_errors ${debians_asmjit} ${asmjit})
  target_sources(etsim_soc PRIVATE ${asmjit})
  target_link_libraries(etsim_soc PRIVATE ${asmjit})
  target_compile_definitions(etsim_soc PRIVATE ASMJIT_STATIC)
  target_include_directories(etsim_soc PRIVATE $<TARGET_PROPERTY:asmjit::asmjit,INTERFACE_INCLUDE_DIRECTORIES>)
endif()
target_compile_options(etsim_soc PRIVATE $<$<CONFIG:Release>:-O3>)
# Debian builds SystemC as C++17, and its headers check that at link time.
target_compile_definitions(etsim_soc PUBLIC SC_CPLUSPLUS=201703L PRIVATE SC_INCLUDE_DYNAMIC_PROCESSES=)
