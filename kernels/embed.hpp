// Puts a file's bytes into the program.
#pragma once

#include <cstddef>
#include <span>

// Defines `std::span<const std::byte> <name>_elf()` over <name>.elf, which the assembler finds on its
// include path. `etsim_add_kernels` in CMake builds the file and sets the path.
// clang-format off
#define ETSIM_EMBED_ELF(name)                             \
  asm(".pushsection .rodata\n"                            \
      ".balign 16\n"                                      \
      "etsim_" #name "_begin: .incbin \"" #name ".elf\"\n" \
      "etsim_" #name "_end:\n"                            \
      ".popsection");                                     \
  extern "C" const std::byte etsim_##name##_begin[];      \
  extern "C" const std::byte etsim_##name##_end[];        \
  static std::span<const std::byte> name##_elf() { return {etsim_##name##_begin, etsim_##name##_end}; }
// clang-format on
