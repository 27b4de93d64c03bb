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
      for (unsigned row = 0; row < fma.rows; ++row) {
        if (isa::bit(fma.row_mask, row)) use_scratchpad(site, fma.a_line + row);
      }
      for (unsigned step = 0; step < fma.steps && !fma.b_in_ten_b; ++step)
        use_scratchpad(site, fma.b_line + step);
      return;
    }
    case isa::kTensorQuant: {
      constexpr uint8_t kFirstWithOperands = 4;
      constexpr uint8_t kLastWithOperands = 7;
      const tensor::Quant quant(value, hart);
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
  // The FMA that takes a TenB load waits for it by itself.
  for (unsigned row = 0; row < load.lines && !load.to_ten_b; ++row) {
    if (!isa::bit(load.row_mask, row)) continue;
    state_of(hart.id).scratchpad[(load.first_line + row) % tensor::kScratchpadLines] = {
        site, with_id(Wait::load0, load.id)};
  }
}

void CommandRules::start_tensor_store(const isa::HartState& hart, uint64_t value) {
  const soc::Site site{hart.pc, hart.id};
  const tensor::Store store(value, hart);
  const uint64_t address = isa::sign_extend(value, 48);
  check_dropped(site, address, address % store.row_bytes, "address", store.row_bytes);
  if (store.rows > 1)
    check_dropped(site, address, dropped_from_stride(hart, store.row_bytes), "stride", store.row_bytes);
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

void CommandRules::use_scratchpad(soc::Site site, unsigned line) {
  line %= tensor::kScratchpadLines;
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
