// The memory of a random program: its accesses, and the cache maintenance that keeps them correct.
#pragma once

#include <array>

#include "tests/soc/random/source.hpp"

namespace etsim::test {

// Every hart owns one of each.
enum class Region { dram, more_dram, own_scratchpad, remote_scratchpad, striped_scratchpad };
inline constexpr int kRegions = 5;
inline constexpr int kRegionLines = 16;
inline constexpr int kMostHarts = 256;

// Through the L1, past it to the L2, or past both to the line's home.
enum class Path { plain, local, global };

class RandomMemory {
 public:
  explicit RandomMemory(RandomSource& source);

  void write_initialisation();
  void write_storage();

  Region any_region() { return static_cast<Region>(source_.between(0, kRegions - 1)); }

  // Points s0 at the region, and evicts the copies that accesses along `path` would miss or leave stale.
  // Not for use under a branch, since the generator has to know where the copies are.
  void open(Region region, Path path);

  // Points s0 at the DRAM region of the hart whose number is in t0.
  void point_at_dram_of_other_hart();

  // One access to the region that was opened last, along its path.
  void write_access();

  void write_hash(Region region);

 private:
  void point_at(Region region);
  void write_bypassing_access();
  void write_cache_operation();
  Path& path_of(Region region) { return paths_.at(static_cast<size_t>(region)); }

  RandomSource& source_;
  std::array<Path, kRegions> paths_{};
  Region open_ = Region::dram;
  int remote_distance_;
  bool own_shire_by_number_ = false;
};

// Where the region Region::own_scratchpad of a shire's first hart lies in its scratchpad.
inline constexpr int kOwnScratchpadOffset = 0x40000;

}  // namespace etsim::test
