// A hart as its program thinks of it: every earlier load and store has taken effect, though the pipeline may
// still be waiting for them.
#pragma once

#include "sim/debug/memory_view.hpp"

namespace etsim::sim::debug {

class HartPicture {
 public:
  HartPicture(const soc::ChipView& chip, const MemoryView& memory, unsigned hart);

  // The bytes up to the first that is no memory.
  std::vector<std::byte> read(uint64_t address, size_t size) const;
  // An atomic's answer, say, that is still on its way. `slot` is as in a scoreboard.
  bool is_unknown(unsigned slot) const { return isa::bit(unknown_, slot); }
  std::vector<isa::Target> targets(const isa::Instruction& in) const;

  // Executes an instruction on the picture alone, which must not outlive it. False if only the chip can.
  bool step(const isa::Instruction& in);

  isa::HartState state;

 private:
  void finish(const soc::OpenAccess& access);
  void note_result(const isa::Instruction& in, bool is_known);

  const MemoryView* memory_;
  std::vector<soc::OpenAccess> stores_;
  uint64_t unknown_ = 0;
};

}  // namespace etsim::sim::debug
