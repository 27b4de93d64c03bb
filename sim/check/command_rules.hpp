// The mistakes that show in one shire's tensor and cache commands: missing waits and dropped address bits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/check/hazard.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::sim::check {

class CommandRules {
 public:
  CommandRules(unsigned shire, HazardList& hazards) : shire_(shire), hazards_(hazards) {}

  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value);
  void loaded(soc::Site site, uint64_t line, soc::Copy::Place place) {
    if (!unfinished_lines_.empty()) check_unfinished(site, line, place);
  }

 private:
  // A command that its hart has not waited for.
  struct Unfinished {
    soc::Site site;
    isa::Wait wait;
  };
  struct Hart {
    std::array<std::optional<Unfinished>, soc::tensor::kScratchpadLines> scratchpad;
    std::vector<uint64_t> lines;  // its keys in `unfinished_lines_`
  };

  void wait(unsigned hart, isa::Wait wait);
  void start_tensor_load(const isa::HartState& hart, uint64_t value);
  void start_tensor_store(const isa::HartState& hart, uint64_t value);
  void start_cache_command(const isa::HartState& hart, isa::Csr csr, uint64_t value);
  void use_scratchpad(soc::Site site, unsigned line);
  void check_unfinished(soc::Site site, uint64_t line, soc::Copy::Place place);
  void check_dropped(soc::Site site, uint64_t address, uint64_t dropped, std::string_view part,
                     unsigned unit);
  Hart& state_of(unsigned hart) { return harts_[hart % soc::kHartsPerShire]; }

  unsigned shire_;
  HazardList& hazards_;
  std::unordered_map<unsigned, Hart> harts_;
  // Lines that are being evicted, or filled by tensor_load_l2.
  std::unordered_multimap<uint64_t, Unfinished> unfinished_lines_;
};

}  // namespace etsim::sim::check
