// What a debugger may look at while a launch stands still. Looking changes nothing.
#pragma once

#include <optional>
#include <vector>

#include "soc/arch/line.hpp"
#include "soc/isa/access.hpp"

namespace etsim::soc {

// Its instruction has issued, but it has not taken effect.
struct OpenAccess {
  const isa::Instruction* in;
  isa::Target target;
  std::array<std::byte, isa::kVectorBytes> bytes;  // a store's, or the answer if there is one
  bool is_answered;
};

struct HeldLine {
  const Line* line;
  bool is_dirty;
};

class ChipView {
 public:
  virtual ~ChipView() = default;

  virtual const isa::HartState& state(unsigned hart) const = 0;
  virtual bool is_running(unsigned hart) const = 0;
  virtual std::vector<OpenAccess> open_accesses(unsigned hart) const = 0;  // the oldest first

  // `line` is as that hart or shire names it.
  virtual std::optional<HeldLine> in_l1(unsigned hart, uint64_t line) const = 0;
  virtual std::optional<HeldLine> in_l2(unsigned shire, uint64_t line) const = 0;
  virtual const Line* at_home(unsigned shire, uint64_t line) const = 0;  // null if it is no memory
};

}  // namespace etsim::soc
