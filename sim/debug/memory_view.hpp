// Memory as one hart would read it, which without coherence is not what another would.
#pragma once

#include <list>
#include <span>
#include <string>

#include "soc/timing/chip_view.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::sim::debug {

class MemoryView {
 public:
  explicit MemoryView(const soc::ChipView& chip) : chip_(chip) {}

  // What is on its way out of a hart or a cache is in none of them, but their next read follows it.
  void stored(unsigned shire, uint64_t line, uint64_t bytes, soc::Copy copy);
  void moved(unsigned shire, uint64_t line, uint64_t bytes, soc::Copy from, soc::Copy to);

  std::optional<soc::Line> line(unsigned hart, uint64_t address) const;  // nothing if it is no memory
  // `hart` names the address, and the L1s are those of `harts`.
  std::string describe_copies(unsigned hart, uint64_t address, std::span<const unsigned> harts) const;

 private:
  struct Write {
    const soc::Line* storage;
    unsigned shire;
    uint64_t line;
    uint64_t bytes;
    bool has_left_the_l2;
    soc::Line data;
  };

  const soc::ChipView& chip_;
  std::list<Write> under_way_;  // the oldest first
};

}  // namespace etsim::sim::debug
