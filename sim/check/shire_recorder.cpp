#include "sim/check/shire_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/device_pattern.hpp"
#include "soc/arch/cache_command.hpp"
#include "soc/arch/kernel_abi.hpp"

namespace etsim::sim::check {

ShireRecorder::ShireRecorder(unsigned shire, const MemoryLayout& layout, const LineFilter& written)
    : shire_(shire), layout_(layout), written_(written) {
  for (unsigned index = 0; index < soc::kHartsPerShire; ++index) {
    harts_[index].lowest_stack_address = layout_.stacks().top_of(shire * soc::kHartsPerShire + index);
  }
}

void ShireRecorder::issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc,
                           uint32_t cycle) {
  hazards_.now = cycle;
  if (in.has(isa::kUsesVectorUnit)) {
    registers_.issued(hart, in, pc);
    commands_.vector_unit_used(hart.id);
    if (in.unit == isa::Unit::bypass && in.memory.shape == isa::Shape::whole) check_mask(hart, pc);
  } else if (in.unit == isa::Unit::csr && in.immediate == isa::kTensorError &&
             in.rd != isa::kDiscardedRegister) {
    commands_.errors_read(hart.id);
  }
  uint64_t reach = hart.x[soc::kSp];
  if (reach < soc::kDramBase || reach > layout_.stacks().top) [[unlikely]] {
    return state_of(hart.id).own_stack.issued(hart, in, pc, cycle);
  }
  if (in.rs1 == soc::kSp && (in.unit == isa::Unit::load || in.unit == isa::Unit::store))
    reach += std::min(in.immediate, 0);
  if (reach < state_of(hart.id).lowest_stack_address) [[unlikely]] {
    deepen_stack({pc, hart.id}, reach);
  }
}

void ShireRecorder::check_mask(const isa::HartState& hart, uint64_t pc) {
  if (hart.m[0] == isa::kAllLanes || hazards_.merge(Kind::masked_store, {pc, hart.id})) return;
  hazards_.add(
      {.kind = Kind::masked_store,
       .site = {pc, hart.id},
       .what = fmt::format("writes all eight lanes, though m0 is {:#x}: a local or global vector store "
                           "ignores the mask (an erratum)",
                           hart.m[0]),
       .missing = "a scatter (fscwl.ps, fscwg.ps) for some lanes, or a full mask for all"});
}

void ShireRecorder::starved(uint64_t line, uint32_t cycles) {
  constexpr uint32_t kStarvedCycles =
      5000;  // several times what all the chip's harts take for one atomic each
  const std::optional<Atomic>& hot = atomics_[soc::l2_place(line)];
  if (cycles < kStarvedCycles || !hot || hazards_.merge(Kind::starved_shire, hot->site)) return;
  hazards_.add(
      {.kind = Kind::starved_shire,
       .site = hot->site,
       .address = hot->address,
       .what = fmt::format("starves shire {}: its bank serves these atomics first, and its own harts have "
                           "waited {} cycles for it",
                           shire_, cycles),
       .missing = "let one hart of each shire poll, pause between tries, or wait for a credit",
       .cycle = hot->cycle});
}

void ShireRecorder::deepen_stack(soc::Site site, uint64_t address) {
  const uint64_t before = std::exchange(state_of(site.hart).lowest_stack_address, address);
  if (address >= stack_bottom(site.hart) || before < stack_bottom(site.hart)) return;
  hazards_.add(
      {.kind = Kind::stack_overflow,
       .site = site,
       .address = address,
       .what = fmt::format("takes its stack to {} bytes; it has {}, and the next hart's lies below",
                           layout_.stacks().top_of(site.hart) - address, layout_.stacks().bytes),
       .missing = "keep large arrays in the L2 scratchpad or in an allocation, and recursion shallow"});
}

void ShireRecorder::commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) {
  hazards_.now = cycle;
  commands_.commanded(hart, csr, value);
  registers_.commanded(hart, csr, value);
  const soc::Site site{hart.pc, hart.id};
  const auto record = [&](Event::Type type, uint64_t number, uint64_t operand) {
    events_.push_back({.type = type,
                       .number = static_cast<uint8_t>(number),
                       .cycle = cycle,
                       .site = site,
                       .operand = operand});
  };
  const auto date_command = [&](unsigned which) {
    state_of(hart.id).command_pcs[which] = hart.pc;
    state_of(hart.id).command_cycles[which] = cycle;
  };
  switch (csr) {
    case isa::kFlb: return record(Event::barrier_arrival, value & 31, isa::bits(value, 12, 5));
    case isa::kFcc: return record(Event::credit_taken, value & 1, 0);
    case isa::kTensorLoad: return date_command(0);
    case isa::kTensorWait: {
      const auto wait = static_cast<isa::Wait>(value & 15);
      if (wait == isa::Wait::cache_operations || wait == isa::Wait::store)
        record(Event::waited, value & 15, 0);
      return;
    }
    case isa::kTensorReduce: {
      using Role = soc::tensor::Reduce::Role;
      const soc::tensor::Reduce reduce(value, hart);
      if (reduce.role == Role::none) return;
      return record(reduce.role == Role::send ? Event::message_sent : Event::message_received, 0,
                    uint64_t{reduce.partner} * soc::kHartsPerMinion);
    }
    case isa::kEvictVa:
    case isa::kFlushVa: {
      const soc::CacheCommand command(csr, value, hart);
      for (unsigned rest = command.lines; rest != 0; rest &= rest - 1)
        record_sent_line(site, command.address_of(std::countr_zero(rest)), isa::Wait::cache_operations,
                         command.level > soc::Level::l2, cycle);
      return;
    }
    case isa::kTensorStore: {
      date_command(1);
      const soc::tensor::Store store(value, hart);
      for (unsigned row = 0; row < store.rows; ++row)
        record_sent_line(site, store.address_of(row), isa::Wait::store, true, cycle);
      return;
    }
    default: return;
  }
}

void ShireRecorder::record_sent_line(soc::Site site, uint64_t address, isa::Wait wait, bool past_l2,
                                     uint32_t cycle) {
  const uint64_t line = soc::canonical(soc::line_of(address), shire_);
  if (wait == isa::Wait::store) follow(line);
  if (!is_followed(line)) return;
  events_.push_back({.type = Event::line_sent,
                     .number = static_cast<uint8_t>(wait),
                     .cycle = cycle,
                     .site = site,
                     .line = line,
                     .operand = past_l2 ? 1U : 0U});
}

const Region& ShireRecorder::check_bounds(soc::Site site, uint64_t line, uint64_t bytes, bool writes) {
  // A load may run over the end within its line: vector and tensor loads cannot help that.
  const uint64_t address = line + (writes ? std::bit_width(bytes) - 1 : std::countr_zero(bytes));
  auto& recent = state_of(site.hart).recent_regions;
  auto* found =
      std::ranges::find_if(recent, [&](const Region& known) { return known.range.contains(address); });
  if (found == recent.end()) {
    std::shift_right(recent.begin(), recent.end(), 1);
    found = recent.begin();
    *found = layout_.region_of(address);
  }
  const Region& region = *found;
  // The arguments are the host's to write, and may lie right behind the kernel's last array.
  if (region.type == Region::unallocated || (writes && region.type == Region::arguments)) [[unlikely]] {
    report_out_of_bounds(site, std::max(line + std::countr_zero(bytes), region.range.begin), writes);
  } else if (region.type == Region::stacks && !layout_.is_launched(layout_.stack_owner(address))) {
    report_out_of_bounds(site, line + std::countr_zero(bytes), writes);
  } else if (writes && region.type == Region::kernel && layout_.is_code(line + std::countr_zero(bytes)) &&
             !hazards_.merge(Kind::out_of_bounds, site)) {
    hazards_.add({.kind = Kind::out_of_bounds,
                  .site = site,
                  .address = line + std::countr_zero(bytes),
                  .what = "writes into the kernel's code, which a card may then execute",
                  .missing = "a bound on the index, or room for each hart's stack"});
  }
  return region;
}

void ShireRecorder::report_out_of_bounds(soc::Site site, uint64_t address, bool writes) {
  const bool overflow = address >= hart(site.hart).lowest_stack_address && address < stack_bottom(site.hart);
  if (overflow || hazards_.merge(Kind::out_of_bounds, site)) return;
  hazards_.add({.kind = Kind::out_of_bounds,
                .site = site,
                .address = address,
                .what = writes ? "writes outside every allocation that it may change"
                               : "reads outside every allocation",
                .missing = "a bound on the index, or a mask on the lanes or rows past the end"});
}

void ShireRecorder::record_access(Event::Type type, soc::Site site, uint64_t line, uint64_t bytes,
                                  soc::Copy copy, uint32_t cycle) {
  // A tensor access takes effect long after its command, but it is the command that the program orders.
  const unsigned which = type == Event::load ? 0 : 1;
  if (hart(site.hart).command_pcs[which] == site.pc) cycle = hart(site.hart).command_cycles[which];
  events_.push_back({.type = type,
                     .cycle = cycle,
                     .site = site,
                     .line = line,
                     .operand = bytes,
                     .copy = copy,
                     .data = copy.storage->bytes});
}

const isa::Instruction& ShireRecorder::instruction_at(uint64_t pc) {
  const auto [entry, is_new] = decoded_.try_emplace(pc);
  if (is_new) entry->second = layout_.instruction_at(pc);
  return entry->second;
}

const isa::Instruction* ShireRecorder::atomic_at(uint64_t pc, soc::Copy copy) {
  if (copy.place <= soc::Copy::in_flight) return nullptr;
  const isa::Instruction& in = instruction_at(pc);
  return in.memory.direction == isa::Direction::atomic ? &in : nullptr;
}

void ShireRecorder::loaded(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t cycle) {
  hazards_.now = cycle;
  // The card has no local or global store of a word, so kernels swap and ignore the answer.
  const isa::Instruction* atomic = atomic_at(site.pc, copy);
  if (atomic != nullptr && copy.place == soc::Copy::home)
    atomics_[soc::in_scratchpad(line) ? soc::l2_place(line) : soc::l3_place(line)] = {
        site, line + std::countr_zero(bytes), cycle};
  const bool swaps = atomic != nullptr && atomic->memory.atomic == isa::Atomic::swap;
  if (swaps && (atomic->rd == isa::kDiscardedRegister || atomic->has(isa::kWritesFloat))) return;

  commands_.loaded(site, line, copy.place);
  const Region& region = check_bounds(site, line, bytes, false);
  const bool known_contents = region.has_contents || line == soc::kEnvironmentAddress;
  const unsigned word = std::countr_zero(bytes) / 4;
  const bool may_be_unwritten =
      copy.storage->element<uint32_t>(word) == runtime::kUnwrittenPage[line % soc::kPageBytes / 4 + word];
  if (known_contents && !may_be_unwritten && !is_followed(line)) return;
  record_access(Event::load, site, line, bytes, copy, cycle);
  events_.back().number = swaps;
}

void ShireRecorder::stored(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t cycle) {
  hazards_.now = cycle;
  check_bounds(site, line, bytes, true);
  if (copy.place == soc::Copy::l1) state_of(site.hart).own_stack.stored(line + std::countr_zero(bytes));
  follow(line);
  record_access(Event::store, site, line, bytes, copy, cycle);
  const isa::Instruction* atomic = atomic_at(site.pc, copy);
  events_.back().number = atomic != nullptr && atomic->memory.atomic != isa::Atomic::swap;
  events_.back().dirties = copy.place;
  if (copy.place != soc::Copy::in_flight) return;
  const bool is_local =
      instruction_at(site.pc).memory.scope == isa::Scope::local && !soc::in_scratchpad(line);
  events_.back().dirties = is_local ? soc::Copy::l2 : soc::Copy::home;
}

void ShireRecorder::moved(uint64_t line, uint64_t bytes, soc::Copy from, soc::Copy to) {
  if (!is_followed(line)) return;
  events_.push_back({.type = Event::move,
                     .line = line,
                     .operand = bytes,
                     .from = from,
                     .copy = to,
                     .data = to.storage->bytes});
}

void ShireRecorder::credits_sent(soc::Site site, unsigned shire, unsigned number, uint32_t minions,
                                 uint32_t cycle) {
  for (; minions != 0; minions &= minions - 1) {
    const unsigned receiver =
        shire * soc::kHartsPerShire + std::countr_zero(minions) * soc::kHartsPerMinion + number / 2;
    if (!layout_.is_launched(receiver)) continue;
    events_.push_back({.type = Event::credit_sent,
                       .number = static_cast<uint8_t>(number % 2),
                       .cycle = cycle,
                       .site = site,
                       .operand = receiver});
  }
}

void ShireRecorder::hart_ended(const isa::HartState& hart, bool returned) {
  Hart& state = state_of(hart.id);
  state.last_pc = hart.pc;
  state.credits_left = hart.credits;
  state.returned = returned;
  commands_.hart_ended(hart.id);
}

void ShireRecorder::barriers_ended(std::span<const uint8_t, 32> counts) {
  std::ranges::copy(counts, barrier_counts_.begin());
}

void ShireRecorder::clear_events() {
  events_.clear();
  fresh_.reset();
}

}  // namespace etsim::sim::check
