#include "kernels/vulkan/limits.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string>

namespace etsim::kernels::vulkan {
namespace {

// lavapipe silently leaves every loop once an invocation has made 65,535 iterations. The margin is for the
// reductions' own.
constexpr int64_t kMostIterationsOnCpu = 50'000;

// The rounding error of a longer chain of additions can near the tolerance.
constexpr int64_t kMostTermsInChain = 256;

constexpr uint32_t kUsualWidth = 64;

int64_t team_of(const Variant& variant) { return variant.reduction == Reduction::serial ? 1 : variant.width; }

bool finishes(const RowWork& work, const Variant& variant, const Limits& limits) {
  return !limits.is_cpu || work.iterations / team_of(variant) <= kMostIterationsOnCpu;
}

bool suits(const RowWork& work, const Variant& variant, const Limits& limits) {
  return finishes(work, variant, limits) && work.terms / team_of(variant) <= kMostTermsInChain;
}

std::array<Box, 2> halves(const Box& tile, size_t dimension) {
  std::array<Box, 2> parts{tile, tile};
  parts[0].end[dimension] = parts[1].begin[dimension] = tile.begin[dimension] + tile.extent(dimension) / 2;
  return parts;
}

// The cut that shrinks these operands' windows most; of equals, the outermost.
std::optional<size_t> best_cut(const Box& tile, const std::vector<const Operand*>& too_wide) {
  std::optional<size_t> best;
  uint64_t fewest_bytes = std::numeric_limits<uint64_t>::max();
  for (size_t dimension = 0; dimension < kDimensions; ++dimension) {
    if (tile.extent(dimension) == 1) continue;
    uint64_t bytes = 0;
    for (const Box& half : halves(tile, dimension)) {
      for (const Operand* operand : too_wide) bytes += operand->window(half).size();
    }
    if (bytes > fewest_bytes) continue;
    fewest_bytes = bytes;
    best = dimension;
  }
  return best;
}

}  // namespace

Variant default_variant(const Job& job, const Limits& limits) {
  const Variant serial{std::min(kUsualWidth, limits.widest), Reduction::serial};
  if (!job.row_work) return serial;
  const RowWork& work = *job.row_work;
  // A CPU gains nothing from neighbouring lanes reading neighbouring bytes, and pays for each reduction.
  if (limits.is_cpu && suits(work, serial, limits)) return serial;

  Variant shared{limits.is_cpu ? limits.subgroup_size : std::max(serial.width, limits.subgroup_size),
                 Reduction::subgroup};
  while (shared.width < limits.widest && !suits(work, shared, limits)) shared.width *= 2;
  if (!finishes(work, shared, limits)) {
    throw BeyondLimits("a row takes " + std::to_string(work.iterations) +
                       " steps, but a workgroup of this Vulkan device makes at most " +
                       std::to_string(kMostIterationsOnCpu * shared.width));
  }
  return shared;
}

std::vector<Variant> other_variants(const Job& job, const Limits& limits) {
  const Variant usual = default_variant(job, limits);
  const uint32_t size = limits.subgroup_size;
  std::vector<Variant> variants;
  for (const Reduction reduction : {Reduction::serial, Reduction::subgroup, Reduction::tree}) {
    for (const uint32_t width : {size, 2 * size, 4 * size, 8 * size}) {
      const Variant variant{width, reduction};
      const bool fits = job.row_work ? suits(*job.row_work, variant, limits) : reduction == Reduction::serial;
      if (fits && width <= limits.widest && variant != usual) variants.push_back(variant);
    }
  }
  return variants;
}

uint64_t workgroups(const Box& tile, const Variant& variant) {
  const int64_t items_per_group = variant.width / team_of(variant);
  return (tile.size() + items_per_group - 1) / items_per_group;
}

std::vector<Box> cut_into_tiles(const Job& job, const Variant& variant, const Limits& limits) {
  std::vector<Box> tiles;
  std::vector<Box> pending{job.items};
  while (!pending.empty()) {
    const Box tile = pending.back();
    pending.pop_back();
    std::vector<const Operand*> too_wide;
    for (const Operand& operand : job.operands) {
      if (operand.window(tile).size() > limits.window_bytes) too_wide.push_back(&operand);
    }
    if (too_wide.empty() && workgroups(tile, variant) <= uint64_t{limits.grid_width} * limits.grid_height) {
      tiles.push_back(tile);
      continue;
    }
    const std::optional<size_t> cut = best_cut(tile, too_wide);
    if (!cut) {
      throw BeyondLimits("one result needs " + std::to_string(too_wide.front()->window(tile).size()) +
                         " bytes of one operand, but a Vulkan binding holds at most " +
                         std::to_string(limits.window_bytes));
    }
    const auto [first, second] = halves(tile, *cut);
    pending.insert(pending.end(), {second, first});
  }
  return tiles;
}

}  // namespace etsim::kernels::vulkan
