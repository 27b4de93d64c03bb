// The cards whose figures are published. They differ in DRAM rate, each taken from a plain copy alone.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "soc/config.hpp"

namespace etsim::soc {

struct KnownCard {
  std::string_view name;  // of who measured it
  uint32_t line_interval_ps;
  uint32_t dram_gb_per_s;
};

inline constexpr std::array kKnownCards{KnownCard{"yaroslavvb", Config::Dram{}.line_interval_ps, 76},
                                        KnownCard{"marty1885", 13'300, 68}};

// Null if there is none.
constexpr const KnownCard* card_named(std::string_view name) {
  const auto* card = std::ranges::find(kKnownCards, name, &KnownCard::name);
  return card != kKnownCards.end() ? card : nullptr;
}
constexpr const KnownCard* card_of(const Config& config) {
  const auto* card =
      std::ranges::find(kKnownCards, config.dram.line_interval_ps, &KnownCard::line_interval_ps);
  return card != kKnownCards.end() ? card : nullptr;
}

}  // namespace etsim::soc
