// A kernel's code, decoded once for every address that an instruction could start at.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "soc/isa/instruction.hpp"

namespace etsim::isa {

class Program {
 public:
  static constexpr size_t kMaxBytes = size_t{8} << 20;

  Program(uint64_t address, std::span<const std::byte> code, bool portable);

  bool is_of(uint64_t address, std::span<const std::byte> code, bool portable) const;

  uint64_t address() const { return address_; }
  size_t size() const { return code_.size(); }
  const Instruction& at(uint64_t pc) const {
    const uint64_t index = (pc - address_) / 2;
    return instructions_[index < outside_ ? index : outside_];
  }

  // Valid for any instruction that can issue.
  static const Instruction& after(const Instruction& in) { return (&in)[in.length / 2]; }

  // The instruction at `pc` as it stands in memory.
  uint32_t word_at(uint64_t pc) const;

  // Whether floating point may skip the exception flags, and so run on the host's vector unit.
  bool ignores_flags() const { return ignores_flags_; }

 private:
  uint64_t address_;
  std::vector<std::byte> code_;
  size_t outside_;
  bool portable_;
  bool ignores_flags_ = false;
  std::vector<Instruction> instructions_;
};

}  // namespace etsim::isa
