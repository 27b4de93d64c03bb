// The harts that run a random program, and what they do together outside the tensor unit.
#pragma once

#include <cstdint>

#include "tests/soc/random/memory.hpp"
#include "tests/soc/random/source.hpp"

namespace etsim::test {

// The first so many minions of the first so many neighbourhoods of the first so many shires. Each count is
// a power of two, so that flipping bits of one member's number gives another's.
class RandomTeam {
 public:
  explicit RandomTeam(RandomSource& source);

  int minions_per_neighbourhood() const { return minions_; }
  int neighbourhoods() const { return neighbourhoods_; }
  uint32_t shire_mask() const { return (1U << shires_) - 1; }
  uint32_t minion_mask() const;

  // The bits in which the members' minion numbers differ.
  int minion_bits() const { return (shires_ - 1) << 5 | (neighbourhoods_ - 1) << 3 | (minions_ - 1); }

  // Not for use under a branch, since it counts the barriers so far.
  void write_barrier();

  // Each hart reads what another has written.
  void write_exchange(RandomMemory& memory);

  // All harts update the same lines, with operations whose order does not matter.
  void write_shared_updates();

  void write_storage();

 private:
  RandomSource& source_;
  int minions_ = 1;
  int neighbourhoods_ = 1;
  int shires_ = 1;
  int barriers_ = 0;
};

}  // namespace etsim::test
