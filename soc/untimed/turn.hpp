// What translated code is given for a hart's turn.
#pragma once

#include "soc/isa/instruction.hpp"
#include "soc/untimed/shire_view.hpp"

namespace etsim::soc::untimed {

struct Turn {
  isa::HartState* hart;
  const ShireView::Lookup* lookups;
  // Does an access to memory in full. False ends the turn before that instruction.
  bool (*access)(Turn&, const isa::Instruction&);
  int64_t left;  // instructions; the turn ends at a taken jump that leaves none
};

}  // namespace etsim::soc::untimed
