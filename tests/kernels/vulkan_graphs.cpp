#include "tests/kernels/vulkan_graphs.hpp"

#include <numeric>

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;

TensorId add_norm(GraphBuilder& builder, TensorId x) {
  const Shape shape = builder.graph.tensors[x].ne;
  const TensorId weights = builder.tensor({shape[0], 1, 1, 1}, Type::f32, "norm weights");
  const TensorId norm =
      builder.node("RMS_NORM", {x}, builder.tensor(shape, Type::f32, "norm"), NormParameters{});
  return builder.node("MUL", {norm, weights}, builder.tensor(shape, Type::f32, "scaled"));
}

}  // namespace

runtime::VulkanOptions without_fusions() {
  return {.norm_mul_fusion = false,
          .rope_cache_fusion = false,
          .norm_rope_fusion = false,
          .residual_fusion = false,
          .norm_product_fusion = false,
          .gate_up_fusion = false};
}

GraphBuilder heads_graph(const Shape& shape, const HeadParts& parts) {
  const int64_t tokens = shape[2];
  std::vector<int64_t> positions(tokens);
  std::iota(positions.rbegin(), positions.rend(), 2);
  GraphBuilder builder;
  TensorId last = builder.tensor(shape, Type::f32, "x");
  if (parts.norm) last = add_norm(builder, last);
  if (parts.rope) {
    const TensorId listed = builder.indices(Type::i32, {tokens, 1, 1, 1}, positions);
    last = builder.node("ROPE", {last, listed}, builder.tensor(shape, Type::f32, "rotated"),
                        RopeParameters{static_cast<int32_t>(shape[0] / 2 * 2), RopeMode::neox});
  }
  if (parts.cache) {
    const TensorId rows =
        builder.node("VIEW", {last}, builder.view(last, {shape[0] * shape[1], tokens, 1, 1}));
    const TensorId listed = builder.indices(Type::i64, {tokens, 1, 1, 1}, positions);
    const TensorId cache = builder.tensor({shape[0] * shape[1], tokens + 3, 1, 1}, Type::f16, "cache");
    last = builder.node("SET_ROWS", {rows, listed}, builder.alias(cache));
    builder.graph.tensors[last].name = builder.graph.nodes.back().name = "cached";
  }
  builder.graph.tensors[last].is_output = true;
  return builder;
}

GraphBuilder product_graph(const Shape& shape, Type type, const ProductParts& parts) {
  const Shape matrix{shape[0], shape[1], 1, 1};
  const Shape results{shape[1], shape[2], 1, 1};
  GraphBuilder builder;
  TensorId x = builder.tensor({shape[0], shape[2], 1, 1}, Type::f32, "x");
  if (parts.norm) x = add_norm(builder, x);
  const auto multiply = [&](const std::string& name) {
    const TensorId weights = builder.tensor(matrix, type, name + " weights");
    return builder.node("MUL_MAT", {weights, x}, builder.tensor(results, Type::f32, name));
  };
  TensorId last = multiply("product");
  if (parts.gate) {
    const TensorId up = multiply("up");
    last = builder.node("GLU", {last, up}, builder.tensor(results, Type::f32, "gated"),
                        GluParameters{.activation = *parts.gate});
  }
  if (parts.residual) {
    const TensorId residual = builder.tensor(results, Type::f32, "residual");
    last = builder.node("ADD", {last, residual}, builder.tensor(results, Type::f32, "sum"));
  }
  builder.graph.tensors[last].is_output = true;
  return builder;
}

}  // namespace etsim::test
