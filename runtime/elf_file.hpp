// A kernel's ELF file, checked and taken apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "soc/launch.hpp"

namespace etsim::runtime {

// What the card's runtime would make of a file.
struct LoaderVerdict {
  std::string fault;              // empty if it loads
  bool moves_only_zeros = false;  // all that it misplaces is a segment without bytes in the file
};

// Anything but a sound RV64 executable throws std::invalid_argument, with the name and the cause.
// All addresses are link addresses.
class ElfFile {
 public:
  static constexpr uint64_t kMaxFileBytes = uint64_t{256} << 20;

  struct Segment {
    uint64_t address = 0;
    uint64_t memory_size = 0;
    uint64_t file_offset = 0;
    uint64_t file_size = 0;
  };

  ElfFile(std::string name, std::span<const std::byte> image);
  static ElfFile read(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  std::span<const std::byte> image() const { return image_; }
  std::span<const Segment> segments() const { return segments_; }
  soc::AddressRange extent() const { return extent_; }
  soc::AddressRange code() const { return code_; }
  uint64_t entry() const { return entry_; }

  const LoaderVerdict& loader_verdict() const { return loader_verdict_; }
  void require_loadable() const;  // throws std::invalid_argument with the fault

  // The places of the 64-bit pointers that must follow the kernel when it is moved.
  std::span<const uint64_t> absolute_pointers() const { return absolute_pointers_; }

  // Throws std::out_of_range for a name that the file lacks.
  uint64_t symbol(std::string_view name) const;
  std::optional<uint64_t> find_symbol(std::string_view name) const;

  struct Symbol {
    std::string name;
    uint64_t address = 0;
    uint64_t size = 0;
  };
  // By address, the linker's own aside. Of those at one address, the first.
  std::vector<Symbol> symbols() const;

  // "file:line", if the file has debugging information for this address.
  std::optional<std::string> source_line(uint64_t address) const;

  // The file that defines the function, if there is debugging information for it.
  std::optional<std::filesystem::path> source_file(std::string_view function) const;

  // As the compiler signed the file, such as "GCC: (Debian) 12.2.0"; "unknown" if that was stripped.
  std::string compiler() const;

  // The executable sections, less the data that the assembler marked in them.
  std::vector<std::pair<uint64_t, std::span<const std::byte>>> instruction_runs() const;

 private:
  std::string name_;
  std::vector<std::byte> image_;
  std::vector<Segment> segments_;
  std::vector<uint64_t> absolute_pointers_;
  soc::AddressRange extent_;
  soc::AddressRange code_;
  uint64_t entry_ = 0;
  LoaderVerdict loader_verdict_;
};

}  // namespace etsim::runtime
