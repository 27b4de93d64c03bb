#include "runtime/reference/work_check.hpp"

#include <fmt/format.h>

#include <boost/icl/interval_set.hpp>
#include <map>
#include <numeric>
#include <set>

#include "runtime/reference/row_indices.hpp"
#include "runtime/reference/step.hpp"
#include "runtime/reference/step_graph.hpp"

namespace etsim::runtime {
namespace {

// Takes memory back to the start of the launch, and goes through the steps there.
class WorkCheck {
 public:
  WorkCheck(Device& device, const Work& work, Changes changes)
      : device_(device), is_one_step_(work.size() == 1), changes_(std::move(changes)) {
    for (const Operand* result : lasting_results(work)) lasting_.insert(result);
    for (const Operand& operand : operands_of(work)) {
      if (operand.role == Role::source || operand.address == 0) continue;
      const std::span<const std::byte> bytes = bytes_of(operand);
      after_.try_emplace(&operand, bytes.begin(), bytes.end());
    }
    device_.swap(changes_);
  }

  ~WorkCheck() {
    device_.swap(changes_);
    for (const auto& [operand, bytes] : after_) std::ranges::copy(bytes, bytes_of(*operand).begin());
  }

  WorkCheck(const WorkCheck&) = delete;
  WorkCheck& operator=(const WorkCheck&) = delete;

  void take(const WorkStep& step) {
    if (step.empty()) unknown_ += Bytes::interval_type::right_open(0, UINT64_MAX);
    const auto is_lost = [&](const Operand& operand) {
      return operand.role == Role::source && intersects(unknown_, interval(operand));
    };
    const std::optional<StepGraph> made = graph_of(step);
    const bool is_computed = made && std::ranges::none_of(step, is_lost) && compute(step, *made);
    for (const Operand& operand : step) {
      if (operand.role == Role::source || operand.address == 0) continue;
      const bool is_known = is_computed && !operand.sources.empty();
      if (lasting_.contains(&operand)) {
        // So errors do not add up.
        std::ranges::copy(after_.at(&operand), bytes_of(operand).begin());
        if (!is_known) verdict.unjudged.push_back(&operand);
      }
      is_known || lasting_.contains(&operand) ? unknown_ -= interval(operand) : unknown_ += interval(operand);
    }
  }

  WorkVerdict verdict;

 private:
  using Role = Operand::Role;
  using Bytes = boost::icl::interval_set<uint64_t>;

  static Bytes::interval_type interval(const Operand& operand) {
    return Bytes::interval_type::right_open(operand.address, operand.range().end);
  }

  std::span<std::byte> bytes_of(const Operand& operand) const {
    return device_.bytes(operand.address, operand.range().size());
  }

  bool compute(const WorkStep& step, const StepGraph& made) {
    const Graph& graph = made.graph;
    const TensorMemory memory(device_, graph, made.addresses);
    std::vector<size_t> nodes(graph.nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::vector<size_t> kept;
    Tolerance tolerance = carried_;
    for (const size_t index : nodes) {
      const Node& node = graph.nodes[index];
      try {
        check_row_indices(graph, node, memory.host_addresses());
      } catch (const std::invalid_argument&) {
        return false;  // the host has no answer then
      }
      if (lasting_.contains(&step[made.operand_of(node.result)])) kept.push_back(index);
      tolerance = looser(tolerance, ggml_tolerance(graph, node));
      if (graph.tensors[node.result].type == Type::f16) rounding_ = std::max(rounding_, kHalfNmse);
      nodes_.push_back(node.name);
    }

    Workspace workspace(graph, memory, nodes);
    HostPath host;
    const Step computed(graph, nodes, kept, std::array<ReferencePath*, 1>{&host}, workspace);
    tolerance = looser(tolerance, computed.own_tolerance());
    rounding_ = std::max(rounding_, computed.own_tolerance().nmse_limit);
    verdict.checks.resize(1);
    verdict.checks[0].seconds += computed.seconds(0);
    for (const Step::Output& output : computed.outputs()) {
      const std::string problem =
          judge(graph, computed, output, step[made.operand_of(output.rows.tensor)], workspace, tolerance);
      if (verdict.failure.empty() && !problem.empty()) verdict.failure = at_node(*output.node, problem);
    }
    if (kept.empty()) {
      // A result that the launch has overwritten cannot be judged. Its error may be in any later one.
      carried_ = tolerance;
      ++overwritten_;
    } else {
      nodes_.clear();
      if (overwritten_ == 0) rounding_ = 0;
    }
    for (const Node& node : is_one_step_ ? std::span<const Node>() : graph.nodes) {
      const Operand& operand = step[made.operand_of(node.result)];
      if (operand.address == 0) continue;
      std::copy_n(reinterpret_cast<const std::byte*>(workspace.tensor(node.result).data),
                  operand.range().size(), bytes_of(operand).begin());
    }
    return true;
  }

  std::string judge(const Graph& graph, const Step& computed, const Step::Output& output,
                    const Operand& result, Workspace& workspace, const Tolerance& tolerance) {
    const std::vector<std::byte>& after = after_.at(&result);
    const std::vector<std::byte> actual = output.rows.pack(
        describe(graph.tensors[output.rows.tensor], reinterpret_cast<uint64_t>(after.data())));
    const Comparison comparison = computed.compare(output, output.by_path[0], actual, tolerance);
    verdict.checks[0].error = std::max(verdict.checks[0].error, comparison.nmse);
    verdict.results.push_back({nodes_, comparison.nmse, rounding_});
    if (comparison.mismatch) {
      if (verdict.failure.empty())
        verdict.wrong_address = result.address + output.offset_of(graph, *comparison.mismatch);
      return output.describe(graph, *comparison.mismatch) +
             (overwritten_ == 0
                  ? ""
                  : fmt::format("; the fault may lie in one of {} earlier results that the launch overwrote",
                                overwritten_));
    }
    // The other rows of a cache, and the gaps of a view.
    if (!is_one_step_ || after_.size() != 1) return "";
    const kernels::Tensor allowed = workspace.tensor(output.rows.tensor);
    output.rows.unpack(actual, allowed);
    const auto stray =
        std::mismatch(after.begin(), after.end(), reinterpret_cast<const std::byte*>(allowed.data)).first;
    if (stray == after.end()) return "";
    verdict.wrong_address = result.address + (stray - after.begin());
    return fmt::format("byte {} is outside the output, but has changed", stray - after.begin());
  }

  Device& device_;
  const bool is_one_step_;
  Changes changes_;
  std::set<const Operand*> lasting_;
  std::map<const Operand*, std::vector<std::byte>> after_;
  Bytes unknown_;  // overwritten results that the host could not compute
  Tolerance carried_{.kind = Tolerance::Kind::bits, .element_limit = 0, .real_inputs = true};
  size_t overwritten_ = 0;
  double rounding_ = 0;
  std::vector<std::string> nodes_;  // since the last result that was judged
};

}  // namespace

WorkVerdict check_work(Device& device, const Work& work, const Changes& changes) {
  if (work.empty()) return {};
  WorkCheck check(device, work, changes);
  for (const WorkStep& step : work) check.take(step);
  WorkVerdict verdict = std::move(check.verdict);
  verdict.validated =
      !verdict.results.empty() && verdict.unjudged.empty() && std::ranges::none_of(work, &WorkStep::empty);
  if (verdict.results.empty()) verdict.checks.clear();
  return verdict;
}

}  // namespace etsim::runtime
