// What the L3 holds as a sampled launch starts. It follows from which lines the launches and copies before it
// used, and not from their order, their code or their stacks, so that an edit of one kernel moves no other's
// cycles.
#pragma once

#include <deque>

#include "runtime/device.hpp"
#include "runtime/os/digest.hpp"

namespace etsim::runtime {

struct Footprint {
  Footprint(const soc::Trail& trail, const LoadedKernel& kernel, Device& device);

  std::vector<soc::LineRun> data;
  uint64_t lines = 0;  // of those
  uint64_t written_lines = 0;
  Digest digest{};
  soc::AddressRange image;  // the allocation of the kernel
  std::vector<soc::LineRun> of_kernel;
  std::vector<soc::LineRun> stacks;
};

class L3History {
 public:
  struct Warmth {
    uint64_t lines = 0;        // of a footprint's, that the L3 is likely to hold
    uint64_t dirty_lines = 0;  // of any
    bool has_code = false;
    bool is_crowded = false;  // so the footprint will push dirty lines out
  };

  explicit L3History(const soc::Config& config)
      : capacity_((uint64_t{config.l3.kib} << 10) * soc::kShires / soc::kLineBytes) {}

  uint64_t capacity() const { return capacity_; }  // in lines

  void add_copy(soc::AddressRange range, bool is_kernel);
  void add_launch(const Footprint& footprint);
  void clear() { entries_.clear(); }

  // These are for the launch that comes next.
  Warmth warmth(const Footprint& next) const;
  Digest digest(const Footprint& next) const;
  // Then the order matters, and it is taken to be the launch's own.
  bool is_repeat(const Footprint& next) const;
  std::vector<uint64_t> traffic(const Footprint& next, std::span<const uint64_t> own_traffic) const;

 private:
  struct Entry {
    std::vector<soc::LineRun> data = {};
    uint64_t lines = 0;
    Digest digest{};
    uint64_t kernel = 0;  // an address in its image
    bool is_launch = false;
  };

  void add(Entry entry);

  uint64_t capacity_;
  std::deque<Entry> entries_;  // the latest first
};

}  // namespace etsim::runtime
