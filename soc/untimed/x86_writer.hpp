// Writes x86 code for a stretch of instructions. The guest's registers stay in the HartState. A row of the
// instruction table that has no template here becomes a call of the row's own function.
#pragma once

#include <asmjit/x86.h>

#include <functional>
#include <vector>

#include "soc/isa/program.hpp"
#include "soc/untimed/turn.hpp"

namespace etsim::soc::untimed {

class X86Writer {
 public:
  enum class Exit : uint8_t { next_stretch, interpret, turn_over };
  using Entry = Exit (*)(Turn*, const void* stretch);

  // `stretches` has a pointer for each slot, which is null until that stretch is written.
  X86Writer(asmjit::CodeHolder& code, const isa::Program& program, const void* stretches)
      : x86_(&code), program_(program), stretches_(static_cast<const void* const*>(stretches)) {}

  static bool translates(const isa::Instruction& in) { return in.unit <= isa::Unit::fence; }
  // Each address has two stretches: one for a full m0, and one for any other.
  static size_t slot_of(const isa::Program& program, uint64_t pc, bool all_lanes) {
    return pc - program.address() + (all_lanes ? 1 : 0);
  }

  void write_entry();
  void write_stretch(uint64_t pc, bool all_lanes);

 private:
  // Where the writing stands.
  struct Place {
    uint64_t pc;
    bool all_lanes;
    int executed;  // since the stretch began
  };

  bool write_jump(const isa::Instruction& in, std::string_view name);
  bool write_integer(const isa::Instruction& in, std::string_view name);
  bool write_packed(const isa::Instruction& in, std::string_view name);
  bool write_arithmetic(const isa::Instruction& in, std::string_view name);
  void write_load(const isa::Instruction& in);
  void write_pick_from_block(const isa::Instruction& in);
  void call_semantics(const isa::Instruction& in);
  void call_access(const isa::Instruction& in);

  void store(const asmjit::x86::Mem& place, uint64_t value);
  void leave(Exit exit);
  void stop_here(Exit exit);
  void go_to(uint64_t pc, bool is_jump);
  // Code for a rare case, which is written after the stretch.
  asmjit::Label aside(const std::function<void()>& write);

  asmjit::x86::Assembler x86_;
  const isa::Program& program_;
  const void* const* stretches_;
  Place at_{};
  std::vector<std::function<void()>> asides_;
};

}  // namespace etsim::soc::untimed
