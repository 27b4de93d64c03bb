#include "sim/check/command_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "soc/arch/address_space.hpp"
#include "soc/arch/cache_command.hpp"

namespace etsim::sim::check {
namespace {

namespace tensor = soc::tensor;
using isa::Wait;

constexpr unsigned kStrideRegister = 31;

// Bit 0 of the register is the command's id.
uint64_t dropped_from_stride(const isa::HartState& hart, unsigned unit) {
  return hart.x[kStrideRegister] % unit & ~uint64_t{1};
}

// Bits 5:4 of the address choose a part of the line, for the transforms that use only a part.
unsigned address_unit(tensor::Transform transform) {
  switch (transform) {
    case tensor::Transform::interleave8:
    case tensor::Transform::transpose8: return 16;
    case tensor::Transform::interleave16:
    case tensor::Transform::transpose16: return 32;
    default: return soc::kLineBytes;
  }
}

Wait with_id(Wait first, unsigned id) { return static_cast<Wait>(static_cast<unsigned>(first) + id); }

std::string wait_before_use(Wait wait) {
  return fmt::format("tensor_wait {} between the two", static_cast<unsigned>(wait));
}

std::string_view cure_for(isa::TensorError error) {
  switch (error) {
    case isa::kBadTransform: return "a transform that exists: 0, 1, 2, 5, 6 or 7";
    case isa::kScratchpadOff: return "the L1 scratchpad, which bit 1 of ucache_control switches on";
    case isa::kLockFailed: return "a way that is not locked, and a line that no other way holds";
    case isa::kBadPairing:
      return "a TenB load of as many lines as the FMA has steps, just before each FMA that takes B from "
             "there";
    case isa::kAccessFault: return "an address and a stride that stay in memory";
    case isa::kBadStoreSize: return "rows of 16, 32 or 64 bytes, which fill a line if minions cooperate";
    default: return "another minion as the partner, and a function that exists";
  }
}

}  // namespace

void CommandRules::commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value) {
  const soc::Site site{hart.pc, hart.id};
  switch (csr) {
    case isa::kTensorWait: return wait(hart.id, static_cast<Wait>(value & 15));
    case isa::kTensorLoad: return start_tensor_load(hart, value);
    case isa::kTensorStore: return start_tensor_store(hart, value);
    case isa::kEvictVa:
    case isa::kTensorLoadL2: return start_cache_command(hart, csr, value);
    case isa::kTensorFma: {
      const tensor::Fma fma(value, hart);
      start_operation(site, Wait::fma, fma.writes_registers());
      for (unsigned row = 0; row < fma.rows; ++row) {
        if (isa::bit(fma.row_mask, row)) use_scratchpad(site, fma.a_line + row);
      }
      for (unsigned step = 0; step < fma.steps && !fma.b_in_ten_b; ++step)
        use_scratchpad(site, fma.b_line + step);
      return;
    }
    case isa::kTensorReduce: return start_operation(site, Wait::reduce, true);
    case isa::kTensorQuant: {
      constexpr uint8_t kFirstWithOperands = 4;
      constexpr uint8_t kLastWithOperands = 7;
      const tensor::Quant quant(value, hart);
      start_operation(site, Wait::quant, true);
      unsigned line = quant.line;
      for (const uint8_t function : std::span(quant.functions).first(quant.steps)) {
        if (function >= kFirstWithOperands && function <= kLastWithOperands) use_scratchpad(site, line++);
      }
      return;
    }
    default: return;
  }
}

void CommandRules::wait(unsigned hart, Wait wait) {
  Hart& state = state_of(hart);
  finish_operations(hart, wait);
  if (wait <= Wait::load1) {
    for (std::optional<Unfinished>& load : state.scratchpad) {
      if (load && load->wait == wait) load.reset();
    }
  }
  std::erase_if(state.lines, [&](uint64_t line) {
    auto [entry, end] = unfinished_lines_.equal_range(line);
    while (entry != end && entry->second.site.hart != hart) ++entry;
    // Loads into the L2 scratchpad are cache operations too.
    if (wait != entry->second.wait && wait != Wait::cache_operations) return false;
    unfinished_lines_.erase(entry);
    return true;
  });
}

void CommandRules::start_tensor_load(const isa::HartState& hart, uint64_t value) {
  const soc::Site site{hart.pc, hart.id};
  const tensor::Load load(value, hart);
  const uint64_t offset = 16 * uint64_t{load.offset};
  const unsigned unit = address_unit(load.transform);
  check_dropped(site, load.address + offset, offset % unit, "address", unit);
  if (load.sources() > 1)
    check_dropped(site, load.address, dropped_from_stride(hart, soc::kLineBytes), "stride", soc::kLineBytes);
  if (load.sources() > 1 && offset == 0) check_rounded(site, load.address, unit);
  uint64_t lines = 0;
  // The FMA that takes a TenB load waits for it by itself.
  for (unsigned row = 0; row < load.lines && !load.to_ten_b; ++row) {
    if (!isa::bit(load.row_mask, row)) continue;
    const unsigned line = (load.first_line + row) % tensor::kScratchpadLines;
    state_of(hart.id).scratchpad[line] = {site, with_id(Wait::load0, load.id)};
    lines |= uint64_t{1} << line;
  }
  check_overwritten(site, lines);
}

void CommandRules::start_tensor_store(const isa::HartState& hart, uint64_t value) {
  const soc::Site site{hart.pc, hart.id};
  const tensor::Store store(value, hart);
  const uint64_t address = isa::sign_extend(value, 48);
  check_dropped(site, address, address % store.row_bytes, "address", store.row_bytes);
  if (store.rows > 1)
    check_dropped(site, address, dropped_from_stride(hart, store.row_bytes), "stride", store.row_bytes);
  if (store.rows > 1 && address % store.row_bytes == 0) check_rounded(site, address, store.row_bytes);
  start_operation(site, Wait::store, !store.from_scratchpad);
  for (unsigned row = 0; row < store.rows && store.from_scratchpad; ++row)
    use_scratchpad(site, store.first + row * store.step);
}

void CommandRules::start_cache_command(const isa::HartState& hart, isa::Csr csr, uint64_t value) {
  const soc::CacheCommand command(csr, value, hart);
  const bool evicts = csr == isa::kEvictVa;
  const Unfinished unfinished{{hart.pc, hart.id},
                              evicts ? Wait::cache_operations : with_id(Wait::scratchpad_load0, command.id)};
  if (!evicts && command.lines > 1) {
    check_dropped(unfinished.site, command.address, dropped_from_stride(hart, soc::kLineBytes), "stride",
                  soc::kLineBytes);
  }
  for (unsigned rest = command.lines; rest != 0; rest &= rest - 1) {
    const unsigned index = std::countr_zero(rest);
    const uint64_t line =
        soc::canonical(evicts ? command.address_of(index) : command.destination_of(index), shire_);
    auto [entry, end] = unfinished_lines_.equal_range(line);
    while (entry != end && entry->second.site.hart != hart.id) ++entry;
    if (entry == end) {
      unfinished_lines_.emplace(line, unfinished);
      state_of(hart.id).lines.push_back(line);
    } else if (!evicts || entry->second.wait == Wait::cache_operations) {
      entry->second = unfinished;
    }
  }
}

// The unit takes a command only when the last one of its kind has ended.
void CommandRules::start_operation(soc::Site site, Wait wait, bool holds_vector_unit) {
  finish_operations(site.hart, wait);
  if (wait == Wait::store || wait == Wait::reduce)
    finish_operations(site.hart, wait == Wait::store ? Wait::reduce : Wait::store);
  state_of(site.hart).operations.push_back({{site, wait}, 0, holds_vector_unit});
  are_operating_ |= uint64_t{1} << site.hart % soc::kHartsPerShire;
}

void CommandRules::finish_operations(unsigned hart, std::optional<Wait> wait) {
  std::vector<Operation>& operations = state_of(hart).operations;
  const auto last = std::find_if(operations.rbegin(), operations.rend(), [&](const Operation& operation) {
    return wait ? operation.wait == *wait : operation.holds_vector_unit;
  });
  operations.erase(operations.begin(), last.base());
  if (!wait) are_operating_ &= ~(uint64_t{1} << hart % soc::kHartsPerShire);
}

void CommandRules::check_overwritten(soc::Site site, uint64_t lines) {
  for (const Operation& operation : state_of(site.hart).operations) {
    if ((operation.lines & lines) == 0 || hazards_.merge(Kind::missing_wait, site, operation.site.pc))
      continue;
    hazards_.add(
        {.kind = Kind::missing_wait,
         .site = site,
         .what = fmt::format(
             "loads over line {} of the L1 scratchpad, which a tensor operation may still be reading",
             std::countr_zero(operation.lines & lines)),
         .missing = wait_before_use(operation.wait),
         .other = operation.site,
         .other_role = "read by"});
  }
}

// A wrapper may have cleared the low bits, and then only the memory's layout tells.
void CommandRules::check_rounded(soc::Site site, uint64_t address, unsigned unit) {
  const std::optional<Place> object = layout_.symbol_starting_in({address, address + unit});
  if (!object || hazards_.merge(Kind::rounded_tensor, site)) return;
  hazards_.add(
      {.kind = Kind::rounded_tensor,
       .site = site,
       .address = address,
       .what = fmt::format("starts a tensor command {} bytes before {}, as if a wrapper had cleared the "
                           "address's low bits",
                           object->offset, object->name),
       .missing = fmt::format("align that to {} bytes", unit)});
}

void CommandRules::dropped(soc::Site site, isa::TensorError error) {
  std::vector<Hazard>& dropped = state_of(site.hart).dropped;
  if (std::ranges::any_of(dropped, [&](const Hazard& earlier) { return earlier.site.pc == site.pc; })) return;
  dropped.push_back(
      {.kind = Kind::dropped_command,
       .site = site,
       .what = fmt::format("gives a command that is dropped: it sets bit {} of tensor_error, which the "
                           "hart never reads",
                           std::countr_zero<unsigned>(error)),
       .missing = std::string(cure_for(error)),
       .cycle = hazards_.now});
}

void CommandRules::hart_ended(unsigned hart) {
  for (Hazard& hazard : state_of(hart).dropped) hazards_.add(std::move(hazard));
}

void CommandRules::use_scratchpad(soc::Site site, unsigned line) {
  line %= tensor::kScratchpadLines;
  state_of(site.hart).operations.back().lines |= uint64_t{1} << line;
  const std::optional<Unfinished>& load = state_of(site.hart).scratchpad[line];
  if (!load || hazards_.merge(Kind::missing_wait, site, load->site.pc)) return;
  hazards_.add({.kind = Kind::missing_wait,
                .site = site,
                .what = fmt::format(
                    "uses line {} of the L1 scratchpad, which a tensor load may still be filling", line),
                .missing = wait_before_use(load->wait),
                .other = load->site,
                .other_role = "loaded by"});
}

void CommandRules::check_unfinished(soc::Site site, uint64_t line, soc::Copy::Place place) {
  for (auto [entry, end] = unfinished_lines_.equal_range(line); entry != end; ++entry) {
    const Unfinished& command = entry->second;
    const bool evicts = command.wait == Wait::cache_operations;
    // An evict concerns its own hart's loads, and not the atomics, which pass the L1 by.
    if (evicts && (command.site.hart != site.hart || place > soc::Copy::in_flight)) continue;
    if (hazards_.merge(Kind::missing_wait, site, command.site.pc)) continue;
    hazards_.add({.kind = Kind::missing_wait,
                  .site = site,
                  .address = line,
                  .what = evicts ? "reads a line whose evict may not have finished"
                                 : "reads a line that tensor_load_l2 may still be filling",
                  .missing = wait_before_use(command.wait),
                  .other = command.site,
                  .other_role = evicts ? "evicted by" : "loaded by"});
  }
}

void CommandRules::check_dropped(soc::Site site, uint64_t address, uint64_t dropped, std::string_view part,
                                 unsigned unit) {
  if (dropped == 0 || hazards_.merge(Kind::misaligned_tensor, site)) return;
  hazards_.add(
      {.kind = Kind::misaligned_tensor,
       .site = site,
       .address = soc::canonical(address, shire_),
       .what = fmt::format("gives a tensor command whose {} loses its low bits, {} bytes", part, dropped),
       .missing = fmt::format("align the {} to {} bytes", part, unit)});
}

}  // namespace etsim::sim::check
