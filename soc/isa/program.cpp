#include "soc/isa/program.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "soc/isa/csr.hpp"

namespace etsim::isa {
namespace {

// Two in the hart's queue and one being decoded.
constexpr unsigned kInstructionsBuffered = 3;

bool reads_flags(uint32_t word) {
  const bool csr_access = (word & 0x7f) == 0x73 && bits(word, 13, 12) != 0;
  return csr_access && bits(word, 11, 7) != 0 && (word >> 20 == kFflags || word >> 20 == kFcsr);
}

bool only_writes_flags(const Instruction& in) {
  constexpr unsigned kCsrrw = 1;
  return in.unit == Unit::csr && in.immediate == kFflags && in.rounding == kCsrrw &&
         in.rd == kDiscardedRegister;
}

// GCC saves and restores the flags around a quiet compare. If on every path that is all that becomes of the
// value, nothing can depend on it.
bool are_only_restored(const Program& program, uint64_t save) {
  constexpr size_t kMostFollowed = 512;
  constexpr uint32_t kReturn = 0x0000'8067;
  constexpr uint32_t kLostInACall = 0xf003'f0e0;  // t0 to t6, and a2 to a7
  const Instruction first = decode(program.word_at(save));
  if (first.immediate != kFflags) return false;
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> open{save + first.length}; !open.empty();) {
    const uint64_t pc = open.back();
    open.pop_back();
    if (!seen.insert(pc).second) continue;
    if (seen.size() > kMostFollowed || pc - program.address() >= program.size()) return false;
    const Instruction in = decode(program.word_at(pc));
    const bool is_overwritten = in.result == first.rd;
    if (std::ranges::count(in.waits, first.rd) > int{is_overwritten} && !only_writes_flags(in)) return false;
    if (is_overwritten || (in.word == kReturn && bit(kLostInACall, first.rd))) continue;
    const std::string_view name = in.unit == Unit::branch ? find_operation(in.word)->name : "";
    if (name == "jalr") return false;
    if (in.unit == Unit::branch) open.push_back(pc + in.immediate);
    if (name != "jal") open.push_back(pc + in.length);
  }
  return true;
}

}  // namespace

Program::Program(uint64_t address, std::span<const std::byte> code, bool portable)
    : address_(address), code_(code.begin(), code.end()), outside_(code.size() / 2), portable_(portable) {
  bool flags_are_read = portable;
  for (uint64_t pc = address; pc < address + 2 * outside_ && !flags_are_read; pc += 2)
    flags_are_read = reads_flags(word_at(pc)) && !are_only_restored(*this, pc);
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
