#include "soc/arch/kernel_abi.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace etsim::soc {
namespace {

// The device library's trace_control_block_t.
struct TraceControl {
  std::array<uint64_t, 3> callbacks{};
  uint64_t buffer = 0;
  uint32_t size = 0;
  uint32_t offset = 0;
  uint32_t threshold = 0;
  uint32_t events = 0;
  uint32_t filters = 0;
  uint32_t overflows = 0;
  uint8_t threshold_notified = 0;
  uint8_t is_disabled = 1;
  uint8_t has_short_header = 1;
};

constexpr uint32_t kTraceHeaderBytes = 4;

uint64_t trace_control_address(unsigned hart) {
  return kTraceControls + uint64_t{index_of_hart(hart)} * kLineBytes;
}

// The launch's shires share all the room that there is.
TraceControl first_trace_control(const Launch& launch, unsigned hart) {
  const Tracing& tracing = launch.firmware.tracing;
  if (!tracing.includes(hart)) return {};
  const uint64_t earlier_shires = launch.shire_mask & ((uint64_t{1} << hart / kHartsPerShire) - 1);
  const auto size = static_cast<uint32_t>(
      line_of((kTraceControls - kTraceBuffers) / kHartsPerShire / std::popcount(launch.shire_mask)));
  const uint64_t slot = std::popcount(earlier_shires) * kHartsPerShire + hart % kHartsPerShire;
  return {.buffer = kTraceBuffers + slot * size,
          .size = size,
          .offset = kTraceHeaderBytes,
          .threshold = size,
          .events = tracing.events,
          .filters = tracing.events == ~0U ? ~0U : tracing.filters,
          .is_disabled = 0};
}

}  // namespace

std::optional<ShireRegister> bank_register_of(const isa::HartState& hart, unsigned own_shire) {
  using enum BankCommand;
  const uint64_t shire = hart.x[kA1] == ShireRegister::kOwnShire ? own_shire : hart.x[kA1];
  const uint64_t bank = hart.x[kA2];
  const uint64_t last = hart.x[kA3];
  if (shire > kMasterShire) return std::nullopt;
  const auto is_command = [&](BankCommand command) { return last == static_cast<uint64_t>(command); };
  const bool commands = hart.x[kA0] == kBankOperation;
  const bool is_valid =
      commands
          ? (bank < kBanks || bank == ShireRegister::kAllBanks) &&
                std::ranges::any_of(std::array{flush_l2, evict_l2, flush_l3, evict_l3, drain}, is_command)
          : bank < kBanks && last < kSampledCounters;
  if (!is_valid) return std::nullopt;
  return ShireRegister{static_cast<unsigned>(shire),
                       commands ? ShireRegister::bank_command : ShireRegister::bank_counter,
                       static_cast<unsigned>(bank)};
}

void write_environment(const AddressSpace& memory, const Launch& launch, unsigned megahertz) {
  struct {
    std::array<uint16_t, 4> version;
    uint64_t shire_mask;
    uint64_t megahertz;
  } const environment{{0, 1, 0, 0}, launch.shire_mask, megahertz};
  static_assert(sizeof environment == kEnvironmentBytes);
  std::memcpy(&memory.line_unnoted(kEnvironmentAddress), &environment, sizeof environment);
}

void start_hart(isa::HartState& hart, unsigned id, const AddressSpace& memory, const Launch& launch) {
  hart = {};
  hart.id = id;
  hart.pc = launch.entry;
  hart.x[kA0] = launch.arguments;
  hart.x[kA1] = kEnvironmentAddress;
  const uint64_t top = launch.firmware.stacks.top_of(id);
  hart.x[kSp] = top - 32;
  const std::array<uint64_t, 2> frame{top, 0};
  std::memcpy(memory.line(hart.x[kSp]).at(hart.x[kSp] + 16), frame.data(), sizeof frame);
  const TraceControl control = first_trace_control(launch, id);
  std::memcpy(memory.line_unnoted(trace_control_address(id)).at(0), &control, sizeof control);
}

std::vector<HartTrace> collect_traces(const AddressSpace& memory, const Launch& launch) {
  std::vector<HartTrace> traces;
  for (unsigned hart = 0; hart < kHartIds; ++hart) {
    if (!is_launched(launch.shire_mask, launch.minion_mask, hart) || !launch.firmware.tracing.includes(hart))
      continue;
    TraceControl last;
    std::memcpy(&last, memory.line_unnoted(trace_control_address(hart)).at(0), sizeof last);
    if (last.offset <= kTraceHeaderBytes) continue;
    const TraceControl first = first_trace_control(launch, hart);  // which no kernel can have changed
    const auto* const buffer = reinterpret_cast<const char*>(memory.line_unnoted(first.buffer).at(0));
    traces.push_back({hart,
                      {buffer + kTraceHeaderBytes, buffer + std::min(last.offset, first.size)},
                      last.overflows != 0});
  }
  return traces;
}

}  // namespace etsim::soc
