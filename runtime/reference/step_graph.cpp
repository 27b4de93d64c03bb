#include "runtime/reference/step_graph.hpp"

#include <boost/icl/interval_set.hpp>
#include <stdexcept>

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

bool is_known_variant(const Operand& computed) {
  const Operation* const operation = find_operation(computed.op);
  return operation != nullptr && std::ranges::all_of(operation->parameters, [&](const Parameter& parameter) {
           const int32_t word = computed.parameters[parameter.word];
           if (parameter.kind == Parameter::Kind::unsupported) return (word & INT32_MAX) == 0;
           return parameter.kind != Parameter::Kind::choice ||
                  std::ranges::any_of(parameter.choices,
                                      [&](const auto& choice) { return choice.second == word; });
         });
}

TensorId add_owner(StepGraph& made, uint64_t address, uint64_t bytes) {
  const Shape words{static_cast<int64_t>((bytes + 3) / 4), 1, 1, 1};
  made.graph.tensors.push_back({"memory", Type::i32, words, contiguous_strides(Type::i32, words)});
  made.addresses.push_back(address);
  return made.addresses.size() - 1;
}

}  // namespace

std::optional<StepGraph> graph_of(const WorkStep& step) {
  boost::icl::interval_set<uint64_t> used;
  for (const Operand& operand : step) {
    if (operand.address == 0) continue;
    used += decltype(used)::interval_type::right_open(soc::line_of(operand.address), operand.range().end + 1);
  }
  StepGraph made;
  for (const auto& range : used) add_owner(made, range.lower(), range.upper() - range.lower());

  std::vector<Tensor> views;
  for (const Operand& operand : step) {
    const std::optional<Type> type = find_type(operand.type);
    if (!type || kernels::block_bytes(*type) != operand.block_bytes ||
        kernels::block_elements(*type) != operand.block_elements)
      return std::nullopt;
    Tensor& view = views.emplace_back(Tensor{operand.name, *type, operand.ne, operand.nb});
    if (operand.address != 0) {
      view.view_of = std::distance(used.begin(), used.find(operand.address));
      view.offset = operand.address - made.addresses[*view.view_of];
    } else if (operand.range().size() <= step.back().range().size() && step.back().address != 0) {
      // The host computes in a copy, so any memory of that size will do.
      view.view_of = add_owner(made, step.back().address, operand.range().size());
    } else {
      return std::nullopt;
    }
  }
  const size_t first = made.graph.tensors.size();
  made.graph.tensors.insert(made.graph.tensors.end(), views.begin(), views.end());
  for (size_t i = 0; i < step.size(); ++i) {
    if (step[i].sources.empty()) continue;
    if (!is_known_variant(step[i])) return std::nullopt;
    Node& node =
        made.graph.nodes.emplace_back(Node{step[i].name, step[i].op, {}, first + i, step[i].parameters});
    for (const size_t source : step[i].sources) node.sources.push_back(first + source);
  }
  try {
    validate(made.graph);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  const auto is_idle = [&](const Node& node) { return made.graph.has_no_work(node); };
  if (made.graph.nodes.empty() || std::ranges::any_of(made.graph.nodes, is_idle)) return std::nullopt;
  return made;
}

}  // namespace etsim::runtime
