// Values that an instruction or a tensor command overwrites while the program still counts on them. The
// compiler knows nothing of lanes, and of a command only the clobbers that its wrapper lists.
#pragma once

#include <array>

#include "sim/check/hazard.hpp"

namespace etsim::sim::check {

class RegisterRules {
 public:
  explicit RegisterRules(HazardList& hazards) : hazards_(hazards) {}

  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc);  // of the vector unit
  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value);

 private:
  // Each mask has a bit for each float register. A value is awaited if nothing has read it, or if the
  // instruction that read it first comes for it again.
  struct Hart {
    uint32_t vectors = 0;
    uint32_t scalars = 0;
    uint32_t unread = 0;
    uint32_t cut = 0;       // a scalar took the place of a vector, or it is computed from such a one
    uint32_t replaced = 0;  // a command's result took the place of a scalar
    uint32_t was_awaited = 0;
    uint32_t zeroed = 0;  // of those that are cut: that is how to clear a vector too
    std::array<uint64_t, 32> first_reader{};
    std::array<uint64_t, 32> culprit{};
  };

  void use_lanes(Hart& state, soc::Site site, unsigned number);
  void use_scalar(Hart& state, soc::Site site, unsigned number);
  static void write(Hart& state, const isa::Instruction& in, uint64_t pc, bool is_vector);

  HazardList& hazards_;
  std::array<Hart, soc::kHartsPerShire> harts_;
};

}  // namespace etsim::sim::check
