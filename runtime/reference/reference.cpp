#include "runtime/reference/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/icl/interval_set.hpp>
#include <map>
#include <utility>

#include "runtime/reference/row_indices.hpp"
#include "runtime/reference/step.hpp"
#include "runtime/reference/tolerance.hpp"

namespace etsim::runtime {
namespace {

// The bytes of some tensors. One launch may have thousands.
class TensorSet {
 public:
  explicit TensorSet(const Graph& graph) : graph_(graph) {}

  void insert(TensorId id) { by_owner_[graph_.storage(id).owner] += bytes_of(id); }
  bool overlaps(TensorId id) {
    return boost::icl::intersects(by_owner_[graph_.storage(id).owner], bytes_of(id));
  }

 private:
  using Bytes = boost::icl::interval_set<uint64_t>;

  Bytes::interval_type bytes_of(TensorId id) const {
    const Storage storage = graph_.storage(id);
    return Bytes::interval_type::right_open(storage.begin, storage.end);
  }

  const Graph& graph_;
  std::map<TensorId, Bytes> by_owner_;
};

// Two that agree outvote the third. `chip` holds the chip's comparison with each path.
std::string blame(const Graph& graph, const Step& step, const ReferencePaths& paths,
                  std::span<const Comparison> chip) {
  const Step::Output& output = step.outputs().front();
  const auto describe = [&](const Mismatch& mismatch) { return output.describe(graph, mismatch); };
  const std::optional<Mismatch>& with_first = chip.front().mismatch;
  if (paths.size() == 1) return with_first ? describe(*with_first) : "";

  const auto between = [&](size_t reference, size_t other) {
    return step.compare(output, output.by_path[reference], output.by_path[other], step.own_tolerance())
        .mismatch;
  };
  const auto outvoted = [&](const Mismatch& mismatch, const std::string& wrong, const std::string& a,
                            const std::string& b) {
    return fmt::format("{} is wrong, since {} and {} agree: {}", wrong, a, b, describe(mismatch));
  };
  const std::string first = paths[0]->name();
  const std::string second = paths[1]->name();
  const std::optional<Mismatch>& with_second = chip.back().mismatch;
  const std::optional<Mismatch> apart = between(0, 1);
  if (!apart) return with_first ? outvoted(*with_first, "the chip's kernel", first, second) : "";
  if (with_first && with_second)
    return fmt::format("{}; {} and {} disagree too", describe(*with_first), first, second);
  if (with_first) return outvoted(between(1, 0).value_or(*apart), first, "the chip", second);
  if (with_second) return outvoted(*apart, second, "the chip", first);
  return fmt::format("in {}, {}; the reference is {}, and the chip is close to both", second,
                     describe(*apart), first);
}

}  // namespace

Reference::Reference(const Graph& graph, const TensorMemory& memory, ReferencePaths paths)
    : graph_(graph), memory_(memory), paths_(std::move(paths)), stray_writes_(graph, memory) {
  for (const auto& path : paths_) path->begin(graph);
}

void Reference::expect(const KernelLaunch& launch) {
  launch_ = launch;
  inputs_ = inputs_of(graph_, launch.nodes);
  before_.emplace(graph_, memory_, launch.nodes);
  outputs_.clear();
  for (const size_t index : launch.written) {
    outputs_.push_back(written_rows(graph_, graph_.nodes[index], memory_.host_addresses()));
  }
  TensorSet read(graph_);
  for (const TensorId input : inputs_) read.insert(input);
  TensorSet written_later(graph_);
  outlasts_launch_.resize(outputs_.size());
  for (size_t i = outputs_.size(); i-- > 0;) {
    const WrittenRows& output = outputs_[i];
    outlasts_launch_[i] = !written_later.overlaps(output.tensor);
    written_later.insert(output.tensor);
    if (read.overlaps(output.tensor)) continue;
    const kernels::Tensor result = memory_.on_host(output.tensor);
    output.unpack(std::vector(output.bytes(result), std::byte{0xff}), result);
  }
}

Verdict Reference::check(bool is_last_launch) {
  Verdict verdict{std::vector<PathCheck>(paths_.size()), {}, {}};
  Workspace workspace = *before_;
  std::vector<ReferencePath*> paths;
  for (const auto& path : paths_) paths.push_back(path.get());
  const std::vector<std::span<const size_t>> steps = launch_.steps();
  // A result that the launch has overwritten cannot be judged. Its error may be in any later one.
  size_t overwritten = 0;
  Tolerance carried = kExact;
  double carried_rounding = 0;
  ResultError result;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Step step(graph_, steps[i], steps[i].last(1), paths, workspace);
    const Step::Output& output = step.outputs().front();
    Tolerance tolerance = looser(carried, step.own_tolerance());
    result.rounding_error = std::max(carried_rounding, step.own_tolerance().nmse_limit);
    for (const size_t index : steps[i]) {
      const Node& node = graph_.nodes[index];
      const bool rounds = std::ranges::count(launch_.rounded, index) != 0;
      if (rounds || !launch_.file->built_in()) tolerance = looser(tolerance, ggml_tolerance(graph_, node));
      if (rounds || graph_.tensors[node.result].type == Type::f16) {
        result.rounding_error = std::max(result.rounding_error, kHalfNmse);
      }
      result.nodes.push_back(node.name);
    }
    for (size_t path = 0; path < paths_.size(); ++path) verdict.checks[path].seconds += step.seconds(path);

    std::string problem;
    if (outlasts_launch_[i]) {
      const std::vector<std::byte> actual = outputs_[i].pack(memory_.on_host(outputs_[i].tensor));
      std::vector<Comparison> comparisons;
      for (size_t path = 0; path < paths_.size(); ++path) {
        comparisons.push_back(step.compare(output, output.by_path[path], actual, tolerance));
        verdict.checks[path].error = std::max(verdict.checks[path].error, comparisons.back().nmse);
        result.error = std::max(result.error, comparisons.back().nmse);
      }
      verdict.results.push_back(std::exchange(result, {}));
      problem = blame(graph_, step, paths_, comparisons);
      if (!problem.empty() && comparisons.front().mismatch && comparisons.back().mismatch)
        verdict.wrong_address =
            memory_.address(output.rows.tensor) + output.offset_of(graph_, *comparisons.front().mismatch);
      outputs_[i].unpack(actual, workspace.tensor(outputs_[i].tensor));
    } else {
      ++overwritten;
      carried = tolerance;
      carried_rounding = result.rounding_error;
    }
    if (problem.empty()) continue;
    if (overwritten > 0) {
      problem += fmt::format("; the fault may lie in one of {} earlier results that the launch overwrote",
                             overwritten);
    }
    verdict.failure = at_node(*output.node, problem);
    return verdict;
  }
  const std::string stray = stray_writes_.find(*before_, outputs_, inputs_, is_last_launch);
  if (!stray.empty()) verdict.failure = at_node(graph_.nodes[launch_.nodes.back()], stray);
  return verdict;
}

}  // namespace etsim::runtime
