#include "sim/debug/memory_view.hpp"

#include <fmt/format.h>

#include <bit>

#include "soc/arch/address_space.hpp"

namespace etsim::sim::debug {

using soc::Copy;

void MemoryView::stored(unsigned shire, uint64_t line, uint64_t bytes, Copy copy) {
  if (copy.place == Copy::in_flight)
    under_way_.push_back({copy.storage, shire, line, bytes, false, *copy.storage});
}

void MemoryView::moved(unsigned shire, uint64_t line, uint64_t bytes, Copy from, Copy to) {
  if (from.place == Copy::in_flight || from.place == Copy::coalescing_buffer) {
    const bool arrives = to.place == Copy::l2 || to.place == Copy::home;
    for (Write& write : under_way_) {
      if (write.storage == from.storage && write.line == line) write.storage = arrives ? nullptr : to.storage;
    }
    std::erase_if(under_way_, [](const Write& write) { return write.storage == nullptr; });
  } else if (to.place == Copy::in_flight && to.is_outbound) {
    under_way_.push_back({to.storage, shire, line, bytes, from.place == Copy::l2, *to.storage});
  }
}

std::optional<soc::Line> MemoryView::line(unsigned hart, uint64_t address) const {
  const unsigned shire = hart / soc::kHartsPerShire;
  const soc::Line* const home = chip_.at_home(shire, address);
  if (home == nullptr) return std::nullopt;
  if (const auto held = chip_.in_l1(hart, address)) return *held->line;
  const std::optional<soc::HeldLine> in_l2 = chip_.in_l2(shire, address);
  soc::Line seen = in_l2 ? *in_l2->line : *home;
  for (const Write& write : under_way_) {
    if (write.shire == shire && write.line == soc::canonical(address, shire) &&
        !(in_l2 && write.has_left_the_l2))
      soc::merge_bytes(seen, write.data, write.bytes);
  }
  return seen;
}

std::string MemoryView::describe_copies(unsigned hart, uint64_t address,
                                        std::span<const unsigned> harts) const {
  const unsigned own_shire = hart / soc::kHartsPerShire;
  const soc::Line* const home = chip_.at_home(own_shire, soc::line_of(address));
  if (home == nullptr) return fmt::format("There is no memory at {:#x}.\n", address);
  const uint64_t line = soc::canonical(soc::line_of(address), own_shire);
  std::string text = fmt::format("The line at {:#x}, in words:\n", line);
  const auto add = [&](const std::string& place, const soc::Line& data, std::string_view state) {
    const auto words = std::bit_cast<std::array<uint32_t, soc::kLineBytes / 4>>(data.bytes);
    text += fmt::format("{:<18} {:<14} {:08x}\n", place, state, fmt::join(words, " "));
  };
  const auto add_held = [&](const std::string& place, const std::optional<soc::HeldLine>& held) {
    if (held)
      add(place, *held->line,
          held->is_dirty                     ? "dirty"
          : held->line->bytes == home->bytes ? "clean"
                                             : "clean, differs");
  };
  const bool in_scratchpad = soc::in_scratchpad(line);
  const uint64_t alias = soc::scratchpad_address(soc::kOwnScratchpadShire, soc::scratchpad_offset(line));
  for (const unsigned each : harts) {
    add_held(fmt::format("L1 of hart {}", each), chip_.in_l1(each, line));
    if (in_scratchpad && soc::canonical(alias, each / soc::kHartsPerShire) == line)
      add_held(fmt::format("L1 of hart {}", each), chip_.in_l1(each, alias));
  }
  for (unsigned shire = 0; shire <= soc::kMasterShire; ++shire)
    add_held(fmt::format("L2 of shire {}", shire), chip_.in_l2(shire, line));
  for (const Write& write : under_way_) {
    if (write.line == line) add(fmt::format("from shire {}", write.shire), write.data, "on its way");
  }
  add(in_scratchpad ? "scratchpad" : "L3 and DRAM", *home, "");
  return text;
}

}  // namespace etsim::sim::debug
