#include "tests/fuzz/guest_program.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <random>

#include "soc/arch/kernel_abi.hpp"
#include "soc/isa/csr.hpp"
#include "soc/isa/operands.hpp"
#include "tests/fuzz/launch_header.hpp"

namespace etsim::fuzz {
namespace {

using isa::OperandKind;
using isa::Unit;

// Random instructions write none of these. The two pointers into DRAM come first.
enum Register : uint8_t { kThread = 3, kPasses, kPointer, kOwnBytes = 9, kValue = 30, kStride };
constexpr unsigned kPointers = 5;
constexpr unsigned kIndices = 31;  // a float register

constexpr uint64_t kData = soc::kHeapBase + kImageBytes / 2;
constexpr unsigned kOwnShire = 0x7f;
constexpr uint64_t kCredits = 0x1'0034'00c0;

constexpr uint64_t bit(unsigned position) { return uint64_t{1} << position; }

// The table's rows that do not trap, in groups that a program can have much or nothing of.
struct Rows {
  Rows() {
    for (const auto table : {isa::standard_operations(), isa::vendor_operations()}) {
      for (const isa::Operation& row : table) {
        all.push_back(&row);
        if (row.unit <= Unit::fence && row.name != "jalr")
          by_unit[static_cast<size_t>(row.unit)].push_back(&row);
      }
    }
  }

  std::vector<const isa::Operation*> all;
  std::array<std::vector<const isa::Operation*>, static_cast<size_t>(Unit::csr)> by_unit;
};

const Rows& rows() {
  static const Rows kRows;
  return kRows;
}

class Writer {
 public:
  explicit Writer(uint32_t seed) : random_(seed) {}

  uint64_t below(uint64_t end) { return random_() % end; }
  Bytes bytes() const { return std::as_bytes(std::span(words_)); }

  void program() {
    words_.push_back(random_());
    static_assert(sizeof(LaunchHeader) == sizeof words_[0]);
    prologue();
    // Faults come from a few kinds of instruction meeting often.
    std::vector<uint64_t> kinds(2 + below(10));
    for (uint64_t& kind : kinds) kind = random_();
    const size_t start = words_.size();
    for (const size_t end = start + 20 + below(380); words_.size() < end;)
      snippet(kinds[below(kinds.size())]);
    // Only on a later pass do the instructions come fast enough to crowd the units.
    emit("addi", {kPasses, kPasses, 1});
    emit("slti", {kValue, kPasses, 3});
    emit("bne", {kValue, 0, 4 * (start - words_.size())});
    emit("addi", {soc::kA2, 0, 0});
    emit("addi", {soc::kA1, 0, 0});
    emit("addi", {soc::kA0, 0, soc::kReturn});
    emit("ecall", {});
  }

  void snippet(uint64_t kind) {
    constexpr std::array kSnippets{
        &Writer::load,          &Writer::load,          &Writer::store,        &Writer::store,
        &Writer::move_pointer,  &Writer::set_register,  &Writer::set_indices,  &Writer::part_harts,
        &Writer::cache_command, &Writer::cache_command, &Writer::tensor_load,  &Writer::tensor_fma,
        &Writer::streamed_fma,  &Writer::tensor_quant,  &Writer::tensor_store, &Writer::tensor_reduce,
        &Writer::wait,          &Writer::any_csr,       &Writer::system_call,  &Writer::signal};
    const auto& units = rows().by_unit;
    kind %= kSnippets.size() + units.size();
    kind < kSnippets.size() ? (this->*kSnippets[kind])()
                            : instruction(static_cast<Unit>(kind - kSnippets.size()));
  }

 private:
  bool one_in(uint64_t count) { return below(count) == 0; }
  bool goes_wild() { return one_in(300); }
  uint64_t pick(std::initializer_list<uint64_t> values) { return values.begin()[below(values.size())]; }

  void emit(std::string_view name, std::initializer_list<uint64_t> values) {
    const isa::Operation& row = **std::ranges::find(rows().all, name, &isa::Operation::name);
    uint32_t word = row.match;
    const uint64_t* value = values.begin();
    for (const char letter : row.operands) {
      if (const isa::Operand* operand = isa::find_operand(letter)) word |= operand->insert(*value++);
    }
    words_.push_back(word);
  }

  void set(unsigned number, uint64_t value) {
    const uint64_t low = isa::sign_extend(value, 12);
    const uint64_t rest = value - low;
    if (rest == 0) return emit("addi", {number, 0, low});
    if (static_cast<int64_t>(rest) == static_cast<int32_t>(rest)) {
      emit("lui", {number, rest >> 12});
    } else {
      const unsigned shift = std::countr_zero(rest);
      set(number, static_cast<int64_t>(rest) >> shift);
      emit("slli", {number, number, shift});
    }
    if (low != 0) emit("addi", {number, number, low});
  }

  // Steps that stay in a line, in a set of the L1, of the L2 or of the L3.
  uint64_t step() { return pick({0, 32, 64, 64, 128, 2048, bit(17), bit(23)}); }
  uint64_t in_dram() {
    constexpr uint64_t kMappedEnd = soc::kUserDramBase + (26 << 20) + soc::kDramSlack;
    if (one_in(40)) return pick({soc::kUserDramBase, kMappedEnd - 64, soc::kHeapBase, soc::kStackTop - 64});
    return kData + below(6) * step();
  }
  uint64_t in_scratchpad() {
    if (goes_wild())
      return soc::scratchpad_address(pick({0, soc::kMasterShire}), (pick({64, 2560}) << 10) - 64);
    const uint64_t offset = 2048 + 32 * below(16);
    if (one_in(6)) return soc::kStripedScratchpadBase + offset;
    return soc::scratchpad_address(pick({kOwnShire, kOwnShire, 0, 1, soc::kMasterShire}), offset);
  }
  uint64_t address() {
    if (goes_wild()) return pick({0, random_() >> below(64), kCredits, soc::kUserDramBase - 8, ~uint64_t{7}});
    return one_in(3) ? in_scratchpad() : in_dram();
  }

  void prologue() {
    emit("csrrs", {kOwnBytes, isa::kHartId, 0});
    emit("andi", {kThread, kOwnBytes, 1});
    emit("slli", {kOwnBytes, kOwnBytes, pick({5, 6, 11})});
    for (unsigned i = 0; i + 1 < kPointers; ++i) set(kPointer + i, i < 2 ? in_dram() : in_scratchpad());
    emit("add", {kOwnBytes, kOwnBytes, kPointer});
  }

  uint32_t operand_value(const isa::Operation& row, const isa::Operand& operand, bool is_base) {
    const isa::MemoryUse& use = row.memory;
    if (is_base) return kPointer + below(use.scope == isa::Scope::local ? 2 : kPointers);
    if (operand.letter == 'S' && use.shape == isa::Shape::lanes) return kIndices;
    switch (operand.kind) {
      case OperandKind::x: return operand.written || !one_in(4) ? pick({0, 10, 11, 12, 13}) : below(32);
      case OperandKind::f: return below(one_in(4) ? kIndices : 4);
      case OperandKind::m: return below(one_in(2) ? 8 : 1);
      case OperandKind::rounding: return pick({0, 1, 2, 3, 4, 7, 7, 7});
      case OperandKind::target: return 4 + 4 * below(3);
      default: return use.element_bytes != 0 ? below(5) * pick({1, 31, 32, 128, 256}) : random_();
    }
  }

  void instruction(Unit unit) {
    if (goes_wild()) return words_.push_back(random_());
    const auto& group = rows().by_unit[static_cast<size_t>(unit)];
    const isa::Operation& row = *group[below(group.size())];
    uint32_t word = row.match;
    for (size_t i = 0; i < row.operands.size(); ++i) {
      if (const isa::Operand* operand = isa::find_operand(row.operands[i])) {
        word |= operand->insert(operand_value(row, *operand, i > 0 && row.operands[i - 1] == '('));
      }
    }
    words_.push_back(word);
    // A jump into the middle of the next snippet would mostly end in a bad address.
    for (unsigned i = 0; unit == Unit::branch && i < 2; ++i)
      instruction(one_in(2) ? Unit::load : Unit::float_long);
  }

  void write_csr(isa::Csr csr, uint64_t value) {
    set(kValue, value);
    do {
      if (isa::find_csr(csr)->thread0_only) emit("bne", {kThread, 0, 8});
      emit("csrrw", {pick({0, 0, 10}), csr, kValue});
    } while (one_in(3));
  }

  // `fields` are the bits that take random values.
  void command(isa::Csr csr, uint64_t fields, uint64_t address, uint64_t fixed = 0) {
    if (goes_wild()) fields = ~uint64_t{0};
    set(kStride, (soc::in_scratchpad(address) ? 64 : step()) * (one_in(10) ? -1 : 1) + below(2));
    write_csr(csr, (random_() & fields) | (address & (bit(48) - 64)) | fixed);
  }

  void load() { instruction(one_in(4) ? Unit::gather : Unit::load); }
  void store() { instruction(one_in(4) ? Unit::bypass : Unit::store); }
  void move_pointer() {
    const unsigned pointer = below(kPointers);
    set(kPointer + pointer, pointer < 2 ? in_dram() : address());
  }
  void set_register() {
    const uint64_t number = pick({10, 11, 12, 13});
    set(number, pick({random_(), ~uint64_t{0}, bit(63), bit(31), 0x7f80'0000, 1, random_() >> 32}));
    emit("fbcx.ps", {below(4), number, 0});
  }
  void set_indices() {
    emit("fandi.pi", {kIndices, below(4), pick({0x1fc, 0x3c, 0xc0})});
    if (one_in(3)) emit("fslli.pi", {kIndices, kIndices, 2});
  }
  void part_harts() {
    emit("csrrs", {kValue, isa::kHartId, 0});
    emit("andi", {kValue, kValue, pick({1, 2, 64})});
    const size_t branch = words_.size();
    emit(one_in(2) ? "beq" : "bne", {kValue, 0, 0});
    snippet(random_());
    words_[branch] |= isa::find_operand('b')->insert(4 * (words_.size() - branch));
  }

  void cache_command() {
    const auto csr = static_cast<isa::Csr>(pick(
        {isa::kEvictVa, isa::kFlushVa, isa::kPrefetchVa, isa::kLockVa, isa::kUnlockVa, isa::kTensorLoadL2}));
    if (csr == isa::kTensorLoadL2) return command(csr, bit(63) | 15 * bit(48) | 63, address());
    const uint64_t place = address();
    const uint64_t highest_level = !soc::in_scratchpad(place) ? 3 : csr == isa::kPrefetchVa ? 0 : 1;
    command(csr, bit(63) | highest_level * bit(58) | 15, place);
  }
  void tensor_load() {
    const uint64_t cooperative = one_in(8) ? bit(62) : 0;
    if (cooperative != 0) write_csr(isa::kTensorCoop, pick({0, 0x1'0100, 0x1'0300, 0x1'0f00, 0x3'0100}));
    command(isa::kTensorLoad, bit(63) | (bit(62) - bit(52)) | 63, address(), cooperative);
  }
  uint64_t fma_value() { return (random_() & ~(bit(20) | 14)) | 2 * pick({0, 1, 3}); }
  void tensor_fma() { write_csr(isa::kTensorFma, fma_value() | (one_in(8) ? bit(20) : 0)); }
  void streamed_fma() {
    const uint64_t lines = below(16);
    command(isa::kTensorLoad, 0, address(), bit(52) | lines);
    write_csr(isa::kTensorFma, (fma_value() & ~(15 * bit(47))) | lines * bit(47) | bit(20));
  }
  void tensor_quant() {
    uint64_t functions = 0;
    for (uint64_t steps = below(11); steps > 0; --steps) functions = functions << 4 | (1 + below(10));
    write_csr(isa::kTensorQuant, random_() << 45 | functions);
  }
  void tensor_store() {
    command(isa::kTensorStore, (0 - bit(51)) | bit(48) | (one_in(4) ? 3 * bit(49) : 0) | 48, address());
  }
  void tensor_reduce() {
    const uint64_t fields = random_() << 57 | below(9) << 24 | below(one_in(8) ? 128 : 4) << 16;
    const uint64_t partners = one_in(10) ? pick({0, 1, 32, 8191}) << 3 : pick({0, 0, 0, 1, 5}) << 3 | 2;
    write_csr(isa::kTensorReduce, fields | partners | below(2));
  }
  void wait() { emit("csrrwi", {0, isa::kTensorWait, below(12)}); }

  void any_csr() {
    const isa::CsrInfo& csr = isa::all_csrs()[below(isa::all_csrs().size())];
    const bool sleeps = csr.kind == isa::CsrKind::stall || csr.kind == isa::CsrKind::credit;
    const bool traps = csr.kind == isa::CsrKind::tensor || csr.number >= isa::kCycleCounter;
    if (csr.number == isa::kFrm || csr.number == isa::kFcsr)
      return write_csr(csr.number, goes_wild() ? 0xff : below(5));
    if ((!sleeps && !traps) || one_in(30)) return write_csr(csr.number, random_() >> pick({0, 48, 52}));
    if (!csr.thread0_only) emit("csrrs", {10, csr.number, 0});
  }

  void system_call() {
    const uint64_t call = goes_wild() ? below(12) : pick({1, 2, 3, 4, 5, 6, 11, 301, 301, 302, 99});
    set(soc::kA1, call == soc::kLockWay ? address() | below(4) << 55 : pick({0, 1, random_()}));
    set(soc::kA2, below(4));
    set(soc::kA0, call);
    emit("ecall", {});
  }

  void signal() {
    if (one_in(3)) return write_csr(isa::kFlb, below(2) | pick({0, 1, 3}) << 5);
    const uint64_t shire = pick({0xff, 0xff, 0, 1, soc::kMasterShire});
    const uint64_t counter = below(2);
    set(kValue, (kCredits | shire << 22) + (one_in(4) ? 64 : 0) + 8 * counter);
    set(kStride, ~uint64_t{0});
    if (one_in(6)) return emit("ld", {10, 0, kValue});
    emit("sd", {kStride, 0, kValue});
    emit("sd", {kStride, 16, kValue});
    if (one_in(shire == 0xff ? 2 : 10)) emit("csrrwi", {0, isa::kFcc, counter});
  }

  std::mt19937_64 random_;
  std::vector<uint32_t> words_;
};

}  // namespace

std::vector<std::byte> guest_program(uint32_t seed) {
  Writer writer(seed);
  writer.program();
  return {writer.bytes().begin(), writer.bytes().end()};
}

std::vector<std::byte> with_insertion(Bytes input, uint32_t seed) {
  Writer writer(seed);
  const uint64_t kind = writer.below(~uint64_t{0});
  for (uint64_t count = 1 + writer.below(3); count > 0; --count) writer.snippet(kind);
  std::vector<std::byte> result(input.begin(), input.end());
  const auto place = static_cast<ptrdiff_t>(4 * writer.below(input.size() / 4 + 1));
  result.insert(result.begin() + place, writer.bytes().begin(), writer.bytes().end());
  return result;
}

}  // namespace etsim::fuzz
