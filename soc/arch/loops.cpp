#include "soc/arch/loops.hpp"

#include <algorithm>
#include <optional>

#include "soc/arch/kernel_abi.hpp"
#include "soc/isa/csr.hpp"

namespace etsim::soc {
namespace {

constexpr uint64_t kLongestLoopBytes = 1 << 14;
constexpr unsigned kJalr = 0x67;
constexpr unsigned kJal = 0x6f;

unsigned opcode_of(const isa::Instruction& in) { return in.word & 0x7f; }
bool is_call(const isa::Instruction& in) { return in.unit == isa::Unit::branch && in.rd == 1; }
bool leaves_for_good(const isa::Instruction& in) {
  return in.unit >= isa::Unit::microcode || (opcode_of(in) == kJalr && !is_call(in));
}

std::optional<uint64_t> target_of(const isa::Instruction& in, uint64_t pc) {
  if (in.unit != isa::Unit::branch || opcode_of(in) == kJalr) return std::nullopt;
  return pc + in.immediate;
}

class LoopReader {
 public:
  explicit LoopReader(uint64_t start) : loop_{start} {}

  void add(const isa::Instruction& in, uint64_t pc) {
    evicts_ |= in.unit == isa::Unit::csr && in.immediate == isa::kEvictVa;
    const bool is_local_variable = in.unit != isa::Unit::bypass && in.rs1 == kSp;
    if (!in.has(isa::kUsesL1) || is_local_variable) return;
    if (in.memory.direction == isa::Direction::store) {
      loop_.stores = true;
      return;
    }
    const Loop::Way way = in.unit == isa::Unit::bypass ? Loop::reads_past_the_l1 : Loop::reads_the_l1;
    if (way >= loop_.way) loop_ = {pc, way, loop_.stores};
  }

  Loop loop() const {
    return evicts_ && loop_.way == Loop::reads_the_l1 ? Loop{loop_.pc, Loop::evicts_and_reads, loop_.stores}
                                                      : loop_;
  }

 private:
  Loop loop_;
  bool evicts_ = false;
};

std::optional<Loop> loop_at(const isa::Program& program, uint64_t inside) {
  for (uint64_t pc = inside; pc < inside + kLongestLoopBytes && !leaves_for_good(program.at(pc));
       pc += program.at(pc).length) {
    const std::optional<uint64_t> start = target_of(program.at(pc), pc);
    if (!start || *start > inside || is_call(program.at(pc))) continue;
    LoopReader reader(*start);
    for (uint64_t each = *start; each < pc; each += program.at(each).length)
      reader.add(program.at(each), each);
    return reader.loop();
  }
  return std::nullopt;
}

}  // namespace

Loop loop_through(const isa::Program& program, std::span<const uint64_t> targets) {
  LoopReader reader(targets.front());
  for (const uint64_t start : targets) {
    for (uint64_t pc = start; pc < start + kLongestLoopBytes; pc += program.at(pc).length) {
      const isa::Instruction& in = program.at(pc);
      reader.add(in, pc);
      const std::optional<uint64_t> target = target_of(in, pc);
      const bool goes_back = target && *target <= start && std::ranges::binary_search(targets, *target);
      // An inner loop's last branch also falls through.
      const bool ends = goes_back && (*target == targets.front() || start == targets.back());
      if (ends || leaves_for_good(in) || is_call(in) || opcode_of(in) == kJal) break;
    }
  }
  return reader.loop();
}

Loop loop_around(const isa::Program& program, const isa::HartState& hart) {
  if (const std::optional<Loop> loop = loop_at(program, hart.pc)) return *loop;
  return loop_at(program, hart.x[1] & ~uint64_t{1}).value_or(Loop{hart.pc});
}

}  // namespace etsim::soc
