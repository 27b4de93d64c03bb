#include "runtime/graph/readers.hpp"

#include <algorithm>
#include <boost/icl/interval_map.hpp>
#include <boost/icl/interval_set.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <map>
#include <optional>

namespace etsim::runtime {
namespace {

// On a walk from the graph's end to its start: the bytes of one owner that are still to be read.
class NeededBytes {
 public:
  void note_read(const Storage& bytes, size_t reader) {
    const Range range = range_of(bytes);
    if (boost::icl::is_empty(range)) return;
    Ranges fresh(range);
    for (const Range& known : boost::make_iterator_range(needed_.equal_range(range))) fresh -= known;
    for (const Range& part : fresh) last_reader_.insert({part, reader});
    needed_ += range;
  }

  void note_overwritten(const Storage& bytes) {
    needed_ -= range_of(bytes);
    last_reader_.erase(range_of(bytes));
  }

  size_t last_reader(const Storage& bytes) const {
    size_t last = 0;
    for (const auto& [part, reader] : boost::make_iterator_range(last_reader_.equal_range(range_of(bytes)))) {
      last = std::max(last, reader);
    }
    return last;
  }

 private:
  using Ranges = boost::icl::interval_set<uint64_t>;
  using Range = Ranges::interval_type;

  static Range range_of(const Storage& bytes) { return Range::right_open(bytes.begin, bytes.end); }

  Ranges needed_;  // the map's ranges, joined, so that reading many of them again costs one step
  boost::icl::interval_map<uint64_t, size_t, boost::icl::partial_enricher> last_reader_;
};

}  // namespace

Readers::Readers(const Graph& graph) : graph_(&graph), last_(graph.nodes.size(), kAfterGraph) {
  std::map<TensorId, NeededBytes> owners;
  const auto note_read = [&](TensorId id, size_t reader) {
    const Storage bytes = graph.storage(id);
    owners[bytes.owner].note_read(bytes, reader);
  };
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].is_output) note_read(id, kAfterGraph);
  }

  std::optional<size_t> next;  // the next node that writes all of its result
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (graph.has_no_work(node)) continue;
    // SET_ROWS writes rows that are not known yet, so it hides nothing and is never skipped.
    if (node.op != "SET_ROWS") {
      const Storage bytes = graph.storage(node.result);
      NeededBytes& needed = owners[bytes.owner];
      last_[index] = std::max(index, needed.last_reader(bytes));
      // A result with gaps hides only a result with the same gaps.
      if (next && graph.same_elements(node.result, graph.nodes[*next].result)) {
        last_[index] = std::min(last_[index], *next);
      }
      if (graph.tensors[node.result].is_contiguous()) needed.note_overwritten(bytes);
      next = index;
    }
    for (const TensorId source : node.read_sources()) note_read(source, index);
  }
}

}  // namespace etsim::runtime
