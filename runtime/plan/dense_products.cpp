// The matrix products that run on the matrix engine, and the F16 product in registers.
#include <fmt/format.h>

#include "runtime/plan/product_cut.hpp"
#include "runtime/plan/rules.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

constexpr uint64_t kVectorOfHalvesBytes = 16;
constexpr int64_t kVectorElements = 8;

// Below these numbers of columns the vector kernels are faster: see docs/kernels.md.
constexpr int64_t kFewestF16EngineColumns = 6;
constexpr int64_t kFewestQ8EngineColumns = 4;

// Quantised operands are rounded only where that should save a good part of the time.
constexpr double kWorthRounding = 0.85;

class ProductRule {
 public:
  ProductRule(const Planning& planning, PlannedLaunch& launch)
      : graph_(planning.graph),
        on_(planning.on),
        shires_(planning.shires),
        launch_(launch),
        node_(graph_.nodes[launch.nodes.front()]),
        product_{graph_.tensors[node_.sources[0]], graph_.tensors[node_.sources[1]],
                 graph_.tensors[node_.result]} {}

  bool apply() {
    const Type type = product_.weights.type;
    if (type == Type::f16) return take_f16_on_engine() || take_f16_in_registers();
    return type == Type::f32 ? take_f32() : take_quantised();
  }

 private:
  Refusal refuse_alignment(TensorId id, std::string_view role, uint64_t bytes) const {
    if (rows_start_on(graph_, id, bytes)) return std::nullopt;
    return fmt::format("the rows of {} are not aligned to {} bytes", role, bytes);
  }

  Refusal refuse_engine(EngineElement element) const {
    if (product_.result.ne[0] % kernels::kEngineTileRows != 0 || !product_.result.has_dense_rows()) {
      return "the rows of the result are not whole cache lines";
    }
    if (Refusal refusal = refuse_alignment(node_.result, "the result", soc::kLineBytes)) return refusal;
    if (Refusal refusal = refuse_alignment(node_.sources[1], "x", soc::kLineBytes)) return refusal;
    if (element == EngineElement::f16 && product_.x.ne[0] % kVectorElements != 0) {
      return "the rows of x are no multiple of 8 elements";
    }
    if (kernels::is_quantised(product_.weights.type)) return std::nullopt;
    return refuse_alignment(node_.sources[0], "the weights", soc::kLineBytes);
  }

  std::optional<EngineCut> engine_cut(EngineElement element) {
    constexpr std::string_view kWhat = "matrix engine";
    if (refused(launch_, kWhat, refuse_engine(element))) return std::nullopt;
    const std::optional<EngineCut> cut = cut_for_engine(product_, element, shires_);
    if (!cut) refused(launch_, kWhat, "16 rows of the operands do not fit into the scratchpad");
    return cut;
  }

  bool take(Kernel kernel, const kernels::ProductArguments& cut) {
    assign(launch_, kernel, {launch_.nodes.front()}, [cut, &node = node_](const AddressOf& address_of) {
      kernels::ProductArguments arguments = cut;
      arguments.weights.matrices.data = address_of(node.sources[0]);
      arguments.x.matrices.data = address_of(node.sources[1]);
      arguments.result.data = address_of(node.result);
      return arguments;
    });
    return true;
  }

  bool take_rounded(Kernel kernel, const EngineCut& cut) {
    launch_.rounds_operands = true;
    return take(kernel, cut.arguments);
  }

  bool take_f32() {
    const auto cut = on_.f32_engine ? engine_cut(EngineElement::f32) : std::nullopt;
    return cut && take(Kernel::mul_mat_f32_engine, cut->arguments);
  }

  bool take_f16_on_engine() {
    if (!on_.f16_engine || (on_.f16_registers && product_.x.ne[1] < kFewestF16EngineColumns)) return false;
    const auto cut = engine_cut(EngineElement::f16);
    return cut && take_rounded(Kernel::mul_mat_f16_engine, *cut);
  }

  bool take_f16_in_registers() {
    if (!on_.f16_registers) return false;
    Refusal refusal = refuse_alignment(node_.sources[0], "the weights", kVectorOfHalvesBytes);
    if (!product_.result.has_dense_rows()) refusal = "the rows of the result are not dense";
    return !refused(launch_, "F16 product in registers", refusal) &&
           take(Kernel::mul_mat_f16_registers, cut_for_registers(product_, shires_));
  }

  bool take_quantised() {
    const bool is_q8 = product_.weights.type == Type::q8_0;
    if (!on_.q8_engine || (on_.q8_dot && product_.x.ne[1] < kFewestQ8EngineColumns)) return false;
    const auto exact = engine_cut(EngineElement::f32);
    if (!exact) return false;
    const auto rounded =
        on_.f16_engine ? cut_for_engine(product_, EngineElement::f16, shires_) : std::nullopt;
    if (rounded && rounded->estimated_cycles < kWorthRounding * exact->estimated_cycles) {
      return take_rounded(is_q8 ? Kernel::mul_mat_q8_0_f16_engine : Kernel::mul_mat_nibbles_f16_engine,
                          *rounded);
    }
    return take(is_q8 ? Kernel::mul_mat_q8_0_engine : Kernel::mul_mat_nibbles_engine, exact->arguments);
  }

  const Graph& graph_;
  const Optimisations& on_;
  int64_t shires_;
  PlannedLaunch& launch_;
  const Node& node_;
  Product product_;
};

}  // namespace

bool take_dense_product(const Planning& planning, PlannedLaunch& launch) {
  return planning.graph.nodes[launch.nodes.front()].op == "MUL_MAT" && ProductRule(planning, launch).apply();
}

}  // namespace etsim::runtime
