#include "soc/isa/program.hpp"

#include <algorithm>
#include <cstring>

#include "soc/isa/csr.hpp"

namespace etsim::isa {
namespace {

// Two in the hart's queue and one being decoded.
constexpr unsigned kInstructionsBuffered = 3;

bool reads_flags(uint32_t word) {
  const bool csr_access = (word & 0x7f) == 0x73 && bits(word, 13, 12) != 0;
  return csr_access && bits(word, 11, 7) != 0 && (word >> 20 == kFflags || word >> 20 == kFcsr);
}

}  // namespace

Program::Program(uint64_t address, std::span<const std::byte> code, bool portable)
    : address_(address), code_(code.begin(), code.end()), outside_(code.size() / 2), portable_(portable) {
  bool flags_are_read = portable;
  for (size_t index = 0; index < outside_; ++index)
    flags_are_read |= reads_flags(word_at(address + 2 * index));
  ignores_flags_ = !flags_are_read;

  instructions_.resize(outside_ + 1);
  for (size_t index = 0; index < outside_; ++index) {
    const Instruction in = decode(word_at(address + 2 * index), flags_are_read);
    if (index + in.length / 2 <= outside_) instructions_[index] = in;
  }
  for (size_t index = 0; index < outside_; ++index) {
    unsigned lead = 0;
    for (unsigned ahead = 0; ahead <= kInstructionsBuffered; ++ahead)
      lead += at(address + 2 * index + lead).length;
    instructions_[index].fetch_lead = lead;
  }
}

bool Program::is_of(uint64_t address, std::span<const std::byte> code, bool portable) const {
  return address == address_ && portable == portable_ && std::ranges::equal(code, code_);
}

uint32_t Program::word_at(uint64_t pc) const {
  uint32_t word = 0;
  const uint64_t offset = pc - address_;
  if (offset < code_.size()) std::memcpy(&word, &code_[offset], std::min<size_t>(4, code_.size() - offset));
  return word;
}

}  // namespace etsim::isa
