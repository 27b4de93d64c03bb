// Assembles RISC-V source and runs it on a device.
#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/elf_file.hpp"

namespace etsim::test {

// A path in the repository, given from its root.
std::filesystem::path source_path(std::string_view relative);

// Writes a file, and returns its path.
std::filesystem::path write_file(const std::filesystem::path& path, std::string_view contents);

// `body` follows the label `_start` and goes through the preprocessor. It may use the vendor's mnemonics,
// `return VALUE` and `return_register REGISTER`; at the end of `.text` it returns 0.
std::string kernel_source(std::string_view body);
runtime::ElfFile assemble_text(std::string_view body, const std::vector<std::string>& options = {});

inline const runtime::LaunchOptions kOneMinion{.shire_mask = 1, .minion_mask = 1};

// A kernel at its link address on a device of its own.
class Bench {
 public:
  explicit Bench(runtime::ElfFile elf, const soc::Config& config = {}, unsigned threads = 1);
  explicit Bench(std::string_view body, const soc::Config& config = {}, unsigned threads = 1);

  runtime::LaunchReport run(const runtime::LaunchOptions& options = kOneMinion);

  runtime::Device& device() { return device_; }
  const runtime::ElfFile& elf() const { return elf_; }

  // Element `index` of the array at a label of the kernel.
  template <class T>
  T get(std::string_view label, size_t index = 0) {
    T value;
    std::memcpy(&value, element(label, index, sizeof(T)), sizeof(T));
    return value;
  }
  template <class T>
  void set(std::string_view label, const T& value, size_t index = 0) {
    std::memcpy(element(label, index, sizeof(T)), &value, sizeof(T));
  }

 private:
  std::byte* element(std::string_view label, size_t index, size_t size);

  runtime::ElfFile elf_;
  runtime::Device device_;
  runtime::LoadedKernel kernel_;
};

}  // namespace etsim::test
