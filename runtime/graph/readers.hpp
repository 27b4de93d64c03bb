// Until when each node's result is needed. Follows bytes, not tensors, so that a reader behind any chain of
// views is found, and one of memory that has since been reused is not.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace etsim::runtime {

class Readers {
 public:
  static constexpr size_t kAfterGraph = std::numeric_limits<size_t>::max();

  explicit Readers(const Graph& graph);  // which must outlive it

  const Graph& graph() const { return *graph_; }

  // The last node that may read what `producer` wrote: kAfterGraph for an output, `producer` if there is
  // none.
  size_t last_of(size_t producer) const { return last_[producer]; }

 private:
  const Graph* graph_;
  std::vector<size_t> last_;
};

}  // namespace etsim::runtime
