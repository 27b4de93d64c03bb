// What a block holds that nobody has written. The card does not clear its DRAM.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>

#include "soc/memory_map.hpp"

namespace etsim::runtime {

// The same for each page. As F16 and as F32 its numbers are finite and far from zero.
extern const std::array<uint32_t, soc::kPageBytes / 4> kUnwrittenPage;

// A bit for each byte of the line that still has the pattern. One word alone may have it by chance.
uint64_t unwritten_bytes(uint64_t line, const std::byte* bytes);

// Lays the pattern over the host's memory. Large stretches share their pages until they are written.
class PatternLayer {
 public:
  PatternLayer() = default;
  ~PatternLayer();
  PatternLayer(const PatternLayer&) = delete;
  PatternLayer& operator=(const PatternLayer&) = delete;

  void cover(std::span<std::byte> bytes);
  // Before a large write, since shared pages are small ones and slow the simulation down.
  void unshare(std::span<std::byte> bytes);

 private:
  void share(std::byte* stretch);

  int file_ = -1;
  std::set<std::byte*> shared_;
};

}  // namespace etsim::runtime
