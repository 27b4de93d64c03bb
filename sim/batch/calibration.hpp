// Runs the probes, whose cycles on the RTL or on a card are known, and measures the model's error.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "soc/cards.hpp"

namespace etsim::sim {

inline constexpr std::array<std::string_view, 4> kProbeTables{"rtl", "hardware", "added", "loaded"};

struct Probe {
  std::string table;
  std::string group;
  std::string name;
  std::filesystem::path source;
  std::vector<std::string> defines;
  bool flat_memory = false;
  bool relaunched = false;  // the second of two launches is timed
  soc::KnownCard card = soc::kKnownCards.front();
  uint32_t shire_mask = 1;
  uint32_t minion_mask = 1;
  uint32_t iterations_low = 0;
  uint32_t iterations_high = 0;
  double expected = 0;  // cycles for each iteration
  // Two harts can lock into several rhythms, and any of them is right. For others this is one point.
  double lowest = 0;
  double highest = 0;

  // Relative and signed, from the nearest right answer.
  double error(double simulated) const;
};

struct ProbeResult {
  Probe probe;
  double simulated = 0;
  double error = 0;
  std::string failure;  // why the probe gave no figure; else empty
};

struct ErrorSummary {
  size_t probes = 0;
  size_t failures = 0;  // these are in neither the mean nor the worst
  double mean = 0;      // of the errors' magnitudes
  double worst = 0;
  std::string worst_probe;
};

// `folder` holds the tables' folders. With patterns, as in a shell, only the probes that match one.
std::vector<Probe> read_probes(const std::filesystem::path& folder, std::string_view table,
                               std::span<const std::string> patterns = {});

// Forks, so no simulation may be alive in the caller. `on_progress` is told the runs done, and their number.
std::vector<ProbeResult> calibrate(std::span<const Probe> probes, const soc::Config& config,
                                   unsigned processes,
                                   const std::function<void(size_t, size_t)>& on_progress = {});

// Over one table, or over one of its groups.
ErrorSummary summarise(std::span<const ProbeResult> results, std::string_view table,
                       std::optional<std::string_view> group = std::nullopt);

}  // namespace etsim::sim
