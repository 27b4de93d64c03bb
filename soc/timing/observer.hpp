// What a timed launch tells checkers and profiles. Nothing that they do can change a cycle.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "soc/arch/line.hpp"
#include "soc/isa/csr.hpp"
#include "soc/isa/instruction.hpp"

namespace etsim::soc {

class ChipView;
struct LaunchResult;

// Every cycle of every hart has exactly one.
enum class Cause : uint8_t {
  issued,
  sibling,     // the minion's other hart had the cycle
  fetch,       // after a jump, or an instruction miss
  dependency,  // on a result that is still in a pipeline
  busy_unit,   // the multiplier, a gather, the transcendentals or a port
  miss_l2,     // by the level that served the access; the own scratchpad counts as L2, another shire's as L3
  miss_l3,
  miss_dram,
  replay_queue,
  cache_operation,
  barrier,  // credits too
  tensor,
  firmware,
  finished,
  atomic,
  tensor_load,
};

inline constexpr auto kCauseNames =
    std::to_array<std::string_view>({"issued", "sibling", "fetch", "dependency", "busy_unit", "miss_l2",
                                     "miss_l3", "miss_dram", "replay_queue", "cache_operation", "barrier",
                                     "tensor", "firmware", "finished", "atomic", "tensor_load"});

struct Site {
  uint64_t pc;
  uint16_t hart;
};

// One of the places that hold a line's bytes. `storage` tells it from all others, and is reused for other
// lines.
struct Copy {
  enum Place : uint8_t {
    l1,
    in_flight,
    l2,
    coalescing_buffer,
    home,  // L3 and DRAM, or the scratchpad itself
  };

  const Line* storage;
  Place place;
  bool serves_both_harts = false;  // an L1 that is not split
  bool is_outbound = false;        // a write-back, where other packets answer reads
};

// Called on the shire's own thread. Within a window, minions come one after the other and the cache after
// them, so cycles rise for each hart but not from call to call. `line` is canonical, and `bytes` has a bit
// for each.
class ShireObserver {
 public:
  virtual ~ShireObserver() = default;

  // The hart is about to try the instruction, which may take several tries. Earlier loads may be on their
  // way.
  virtual void reached(const isa::HartState& /*hart*/, const isa::Instruction& /*in*/, uint32_t /*cycle*/) {}
  // After it has executed, though a load's value may still be on its way.
  virtual void issued(const isa::HartState& /*hart*/, const isa::Instruction& /*in*/, uint64_t /*pc*/,
                      uint32_t /*cycle*/) {}
  // The instruction at `site` waited. With `issued`, these cover each hart's cycles from 0 to the launch's
  // last.
  virtual void stalled(Site /*site*/, Cause /*cause*/, uint32_t /*from*/, uint32_t /*until*/) {}
  // A barrier, credit, wait, cache or tensor CSR has accepted this write. The hart is as it was before.
  virtual void commanded(const isa::HartState& /*hart*/, isa::Csr /*csr*/, uint64_t /*value*/,
                         uint32_t /*cycle*/) {}
  // A cache or tensor command has done nothing, or nothing more, but set this bit of `tensor_error`.
  virtual void dropped(Site /*site*/, isa::TensorError /*error*/) {}

  // An access of any kind has just taken effect on a copy; an atomic is both. Tensor accesses and locks count
  // too.
  virtual void loaded(Site /*site*/, uint64_t /*line*/, uint64_t /*bytes*/, Copy /*copy*/,
                      uint32_t /*cycle*/) {}
  virtual void stored(Site /*site*/, uint64_t /*line*/, uint64_t /*bytes*/, Copy /*copy*/,
                      uint32_t /*cycle*/) {}
  // The hardware copies bytes: a fill, a write-back, or a step of one.
  virtual void moved(uint64_t /*line*/, uint64_t /*bytes*/, Copy /*from*/, Copy /*to*/) {}

  // A hart has written to the credit register `number` (2 * thread + counter) of a shire.
  virtual void credits_sent(Site /*site*/, unsigned /*shire*/, unsigned /*number*/, uint32_t /*minions*/,
                            uint32_t /*cycle*/) {}
  // A sub-bank, numbered as by l2_place, is busy for so long from `start`.
  virtual void bank_used(unsigned /*place*/, uint32_t /*start*/, uint32_t /*cycles*/) {}
  // The mesh has kept the shire's own request from the sub-bank of `line` for so long.
  virtual void starved(uint64_t /*line*/, uint32_t /*cycles*/) {}

  // The launch is over. These and the moves of the firmware's eviction come from the calling thread.
  virtual void hart_ended(const isa::HartState& /*hart*/, bool /*returned*/) {}
  virtual void barriers_ended(std::span<const uint8_t, 32> /*counts*/) {}
};

// Called on the thread that runs SystemC, while no shire is running.
class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;

  // Asked once for each of the 33 shires, those without harts included, since they are homes. May be null.
  virtual ShireObserver* shire(unsigned id) = 0;
  virtual void started(const ChipView& /*chip*/) {}  // which lasts until the next
  virtual void window_ended(uint32_t /*cycle*/) {}
  // Before the firmware empties the caches.
  virtual void stopped(const LaunchResult& /*result*/) {}

  // A line crosses a link of the mesh, numbered as in fabric/mesh_map.hpp.
  virtual void link_used(unsigned /*link*/, unsigned /*bytes*/) {}
  // What a request or a reply has lost on its way.
  virtual void mesh_crossed(uint32_t /*waited*/) {}
  virtual void dram_used(unsigned /*channel*/, bool /*write*/, uint32_t /*cycles*/) {}
};

}  // namespace etsim::soc
