// The mistakes that show in one shire's tensor and cache commands: missing waits, dropped address bits, and
// commands that did nothing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/check/memory_layout.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::sim::check {

class CommandRules {
 public:
  CommandRules(unsigned shire, const MemoryLayout& layout, HazardList& hazards)
      : shire_(shire), layout_(layout), hazards_(hazards) {}

  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value);
  void loaded(soc::Site site, uint64_t line, soc::Copy::Place place) {
    if (!unfinished_lines_.empty()) check_unfinished(site, line, place);
  }
  void dropped(soc::Site site, isa::TensorError error);
  void errors_read(unsigned hart) { state_of(hart).dropped.clear(); }
  void vector_unit_used(unsigned hart) {
    if (isa::bit(are_operating_, hart % soc::kHartsPerShire)) finish_operations(hart, std::nullopt);
  }
  void hart_ended(unsigned hart);

 private:
  // A command that its hart has not waited for.
  struct Unfinished {
    soc::Site site;
    isa::Wait wait;
  };
  // An FMA, quant, store or reduce. They run in order, and read the scratchpad until they end.
  struct Operation : Unfinished {
    uint64_t lines = 0;  // a bit for each
    bool holds_vector_unit = true;
  };
  struct Hart {
    std::vector<Operation> operations;
    std::vector<Hazard> dropped;  // since it last read tensor_error
    std::array<std::optional<Unfinished>, soc::tensor::kScratchpadLines> scratchpad;
    std::vector<uint64_t> lines;  // its keys in `unfinished_lines_`
  };

  void wait(unsigned hart, isa::Wait wait);
  void start_tensor_load(const isa::HartState& hart, uint64_t value);
  void start_tensor_store(const isa::HartState& hart, uint64_t value);
  void start_cache_command(const isa::HartState& hart, isa::Csr csr, uint64_t value);
  void start_operation(soc::Site site, isa::Wait wait, bool holds_vector_unit);
  // Up to the last that this wait names, or else the last that holds the vector unit.
  void finish_operations(unsigned hart, std::optional<isa::Wait> wait);
  void use_scratchpad(soc::Site site, unsigned line);
  void check_overwritten(soc::Site site, uint64_t lines);
  void check_rounded(soc::Site site, uint64_t address, unsigned unit);
  void check_unfinished(soc::Site site, uint64_t line, soc::Copy::Place place);
  void check_dropped(soc::Site site, uint64_t address, uint64_t dropped, std::string_view part,
                     unsigned unit);
  Hart& state_of(unsigned hart) { return harts_[hart % soc::kHartsPerShire]; }

  unsigned shire_;
  const MemoryLayout& layout_;
  HazardList& hazards_;
  uint64_t are_operating_ = 0;  // a bit for each hart
  std::unordered_map<unsigned, Hart> harts_;
  // Lines that are being evicted, or filled by tensor_load_l2.
  std::unordered_multimap<uint64_t, Unfinished> unfinished_lines_;
};

}  // namespace etsim::sim::check
