// A mistake that the checker has found in one launch.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "soc/memory_map.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::sim::check {

inline constexpr unsigned kHarts = soc::kHartIds;

constexpr unsigned shire_of(unsigned hart) { return hart / soc::kHartsPerShire; }

// Causes come before what they may cause, and are reported in this order.
enum class Kind : uint8_t {
  stack_overflow,
  out_of_bounds,
  dropped_command,
  misaligned_tensor,
  masked_store,
  clobbered_register,
  lost_write,
  missing_wait,
  stale_read,
  uninitialised_read,
  starved_shire,
  leftover_credit,
  identical_writes,
  early_read,
  in_place_race,
  rounded_tensor,
  scalar_as_vector,
};

std::string_view name_of(Kind kind);
constexpr bool is_note(Kind kind) { return kind >= Kind::identical_writes; }

struct Hazard {
  static constexpr uint32_t kUndated = ~uint32_t{0};

  Kind kind;
  soc::Site site;
  std::optional<uint64_t> address = std::nullopt;
  std::string what;     // what `site` does
  std::string missing;  // the step that would put it right
  std::optional<soc::Site> other = std::nullopt;
  std::string other_role = {};  // "written by", say
  uint32_t cycle = kUndated;    // by which `site` had issued
};

// Harts that make the same mistake at the same pair of instructions share one entry, worded for the lowest.
class HazardList {
 public:
  struct Entry {
    Hazard hazard;
    std::bitset<kHarts> harts;
  };
  using Key = std::tuple<Kind, uint64_t, uint64_t>;

  void add(Hazard hazard);
  void add(const HazardList& other);
  // Spares the caller the wording of a mistake that a loop repeats. False if `add` is needed.
  bool merge(Kind kind, soc::Site site, uint64_t other_pc = 0);
  bool contains(Kind kind, uint64_t pc, uint64_t other_pc) const;

  const std::map<Key, Entry>& entries() const { return entries_; }

  uint32_t now = Hazard::kUndated;  // for those that are added without a cycle

 private:
  std::map<Key, Entry> entries_;
};

}  // namespace etsim::sim::check
