// The operations that add up products.
#include "runtime/graph/operations/parts.hpp"

namespace etsim::runtime {
namespace {

constexpr double kWorkPerDenseWeight = 1.5;
constexpr double kHalfOperands = 0x1p-8;  // ten deviations of a sum of terms that were rounded to F16

Shape product_shape(const Operands& operands) {
  const Shape& x = operands[operands.node.sources.size() - 1].ne;
  return {operands[0].ne[1], x[1], x[2], x[3]};
}

void check_mul_mat(const Operands& operands) {
  const Tensor& weights = operands[0];
  const Tensor& x = operands[1];
  require_type(weights, weight_types());
  require_type(x, {Type::f32});
  require_dense_rows(weights);
  require_dense_rows(x);
  require(weights.ne[0] == x.ne[0] && divides(weights.ne[2], x.ne[2]) && divides(weights.ne[3], x.ne[3]),
          "the shapes {} and {} cannot be multiplied", weights.ne, x.ne);
  require_floats(operands.result(), product_shape(operands));
}

Kernel mul_mat_kernel(const Operands& operands, const Optimisations& /*on*/, int64_t /*shires*/) {
  const Type type = operands[0].type;
  if (type == Type::f32) return Kernel::mul_mat_f32;
  if (type == Type::f16) return Kernel::mul_mat_f16;
  return type == Type::q8_0 ? Kernel::mul_mat_q8_0 : Kernel::mul_mat_quantised;
}

NodeArguments mul_mat_arguments(const PlacedOperands& operands) {
  return kernels::MulMatArguments{operands[0], operands[1], operands.result(), {}};
}

double mul_mat_work(const Operands& operands) {
  constexpr double kPerDotProduct = 100;
  constexpr double kPerQuantisedWeight = 0.7;
  const double per_weight = operands[0].type == Type::q8_0 ? kPerQuantisedWeight : kWorkPerDenseWeight;
  return static_cast<double>(operands.result().elements()) *
         (kPerDotProduct + per_weight * static_cast<double>(operands[0].ne[0]));
}

Shape shape_of_choices(const Operands& operands) {
  const Shape& ids = operands[operands.node.sources.size() - 1].ne;
  return {operands[0].ne[1], ids[0], ids[1], 1};
}

void check_mul_mat_id(const Operands& operands) {
  const Tensor& weights = operands[0];
  const Tensor& x = operands[1];
  const Tensor& ids = operands[2];
  require_type(weights, weight_types());
  require_dense_rows(weights);
  require_shape(weights, {weights.ne[0], weights.ne[1], weights.ne[2], 1});
  require_floats(x, {weights.ne[0], x.ne[1], x.ne[2], 1});
  require_dense_rows(x);
  require_type(ids, {Type::i32});
  require_shape(ids, {ids.ne[0], x.ne[2], 1, 1});
  require(divides(x.ne[1], ids.ne[0]), "{} columns do not repeat to {} chosen experts", x.ne[1], ids.ne[0]);
  require_floats(operands.result(), shape_of_choices(operands));
}

NodeArguments mul_mat_id_arguments(const PlacedOperands& in) {
  return kernels::MulMatIdArguments{in[0], in[1], in[2], in.result()};
}

void check_flash_attention(const Operands& operands) {
  const Tensor& q = operands[0];
  const Tensor& k = operands[1];
  const Tensor& v = operands[2];
  require_type(q, {Type::f32});
  require_type(k, {Type::f16});
  require_type(v, {Type::f16});
  require(k.ne[0] == q.ne[0] && divides(k.ne[2], q.ne[2]) && k.ne[3] == q.ne[3],
          "keys of shape {} do not match queries of shape {}", k.ne, q.ne);
  require_shape(v, {v.ne[0], k.ne[1], k.ne[2], k.ne[3]});
  require(v.ne[0] <= kernels::kMaxAttentionValues, "a value has {} elements, but may have at most {}",
          v.ne[0], kernels::kMaxAttentionValues);
  require_floats(operands.result(), {v.ne[0], q.ne[2], q.ne[1], q.ne[3]});
  for (size_t i = 0; operands.has(i); ++i) require_dense_rows(operands[i]);
  require_dense_rows(operands.result());
  if (operands.has(3)) require_mask(operands[3], {k.ne[1], q.ne[1], q.ne[2], q.ne[3]});
}

NodeArguments flash_attention_arguments(const PlacedOperands& in) {
  return kernels::FlashAttentionArguments{
      in[0], in[1], in[2], in[3], in.result(), parameter(in.node, "scale"), in.node.sources.size() > 3};
}

double flash_attention_work(const Operands& operands) {
  return static_cast<double>(operands.result().elements()) * 2 * kWorkPerDenseWeight *
         static_cast<double>(operands[1].ne[1]);
}

}  // namespace

std::vector<Operation> product_operations() {
  using enum Parameter::Kind;
  return {{.name = "MUL_MAT",
           .ggml_number = 29,
           .sources = {.fewest = 2, .most = 2},
           .check = check_mul_mat,
           .generic_kernel = mul_mat_kernel,
           .arguments = mul_mat_arguments,
           .ggml_nmse_limit = 5e-4,
           .element_limit = kHalfOperands,
           .work = mul_mat_work,
           .implied_shape = product_shape},
          {.name = "MUL_MAT_ID",
           .ggml_number = 30,
           .sources = {.fewest = 3, .most = 3},
           .check = check_mul_mat_id,
           .generic_kernel = always<Kernel::mul_mat_id>,
           .arguments = mul_mat_id_arguments,
           .ggml_nmse_limit = 5e-4,
           .element_limit = kHalfOperands,
           .work = mul_mat_work,
           .implied_shape = shape_of_choices},
          {.name = "FLASH_ATTN_EXT",
           .ggml_number = 74,
           .sources = {.fewest = 3, .most = 4},
           .parameters = {{"scale", 0, real, 1},
                          {"with ALiBi", 1, unsupported},
                          {"with a soft cap", 2, unsupported}},
           .check = check_flash_attention,
           .generic_kernel = always<Kernel::flash_attention>,
           .arguments = flash_attention_arguments,
           .ggml_nmse_limit = 5e-4,
           .element_limit = kHalfOperands,
           .mask = 3,
           .work = flash_attention_work}};
}

}  // namespace etsim::runtime
