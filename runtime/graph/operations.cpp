// Each operation's functions stand together, and the table is at the end.
#include "runtime/graph/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

#include "kernels/catalogue.hpp"
#include "runtime/graph/require.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

constexpr double kWorkPerElement = 4;
constexpr double kWorkPerDenseWeight = 1.5;

constexpr double kApproximateFunction = 0x1p-10;
constexpr double kHalfOperands = 0x1p-8;  // ten deviations of a sum of terms that were rounded to F16

bool divides(int64_t part, int64_t whole) { return part == 0 ? whole == 0 : whole % part == 0; }

void require_type(const Tensor& tensor, std::initializer_list<Type> types) {
  std::vector<std::string_view> names;
  for (const Type type : types) names.push_back(type_name(type));
  require(std::ranges::count(types, tensor.type) != 0, "'{}' is {}, but must be {}", tensor.name,
          type_name(tensor.type), fmt::join(names, " or "));
}

void require_shape(const Tensor& tensor, const Shape& shape) {
  require(tensor.ne == shape, "'{}' has the shape {}, but must have {}", tensor.name, tensor.ne, shape);
}

void require_floats(const Tensor& tensor, const Shape& shape) {
  require_type(tensor, {Type::f32});
  require_shape(tensor, shape);
}

void require_dense_rows(const Tensor& tensor) {
  require(tensor.has_dense_rows(), "the elements of a row of '{}' must lie side by side", tensor.name);
}

// llama.cpp pads a mask with rows that belong to no token.
void require_mask(const Tensor& mask, const Shape& scores) {
  require_type(mask, {Type::f32, Type::f16});
  require(mask.ne[0] == scores[0] && mask.ne[1] >= scores[1] && divides(mask.ne[2], scores[2]) &&
              divides(mask.ne[3], scores[3]),
          "a mask of shape {} does not cover {}", mask.ne, scores);
}

void require_result_is_destination(const Operands& operands, size_t source) {
  require(!operands.has(source) ||
              operands.graph.same_elements(operands.node.sources[source], operands.node.result),
          "its result must be a view of all of its destination");
}

template <class Parameters>
const Parameters& parameters(const Node& node) {
  require(std::holds_alternative<Parameters>(node.parameters), "it lacks its operation's parameters");
  return std::get<Parameters>(node.parameters);
}

template <Kernel kKernel>
Kernel always(const Operands& /*operands*/, const Optimisations& /*on*/) {
  return kKernel;
}

// For a block of two sources and the result.
template <class Arguments>
NodeArguments plain_arguments(const PlacedOperands& operands) {
  return Arguments{operands[0], operands[1], operands.result()};
}

template <class Parameters>
std::vector<uint64_t> activation_variant(const Node& node) {
  return {static_cast<uint64_t>(parameters<Parameters>(node).activation)};
}

// ADD, SUB and MUL

void check_element_map(const Operands& operands) {
  const Tensor& a = operands[0];
  const Tensor& b = operands[1];
  require_type(a, {Type::f32});
  require_type(b, {Type::f32});
  require(std::ranges::equal(b.ne, a.ne, divides), "the shape {} does not repeat to {}", b.ne, a.ne);
  require_floats(operands.result(), a.ne);
}

template <int32_t kOp>
NodeArguments element_map_arguments(const PlacedOperands& operands) {
  kernels::ElementMapArguments arguments{operands[0], operands[1], operands.result()};
  arguments.result.op = kOp;
  return arguments;
}

// RMS_NORM and NORM

void check_norm(const Operands& operands) {
  const float eps = parameters<NormParameters>(operands.node).eps;
  require(std::isfinite(eps) && eps >= 0, "eps is {}, but must be finite and not negative", eps);
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), operands[0].ne);
}

template <class Arguments>
NodeArguments norm_arguments(const PlacedOperands& operands) {
  return Arguments{operands[0], operands.result(), parameters<NormParameters>(operands.node).eps};
}

// MUL_MAT

void check_mul_mat(const Operands& operands) {
  const Tensor& weights = operands[0];
  const Tensor& x = operands[1];
  require_type(weights, {Type::q8_0, Type::f16, Type::f32});
  require_type(x, {Type::f32});
  require_dense_rows(weights);
  require_dense_rows(x);
  require(weights.ne[0] == x.ne[0] && divides(weights.ne[2], x.ne[2]) && divides(weights.ne[3], x.ne[3]),
          "the shapes {} and {} cannot be multiplied", weights.ne, x.ne);
  require_floats(operands.result(), {weights.ne[1], x.ne[1], x.ne[2], x.ne[3]});
}

Kernel mul_mat_kernel(const Operands& operands, const Optimisations& /*on*/) {
  switch (operands[0].type) {
    case Type::q8_0: return Kernel::mul_mat_q8_0;
    case Type::f16: return Kernel::mul_mat_f16;
    default: return Kernel::mul_mat_f32;
  }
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

// ROPE

void check_rope(const Operands& operands) {
  const auto& rope = parameters<RopeParameters>(operands.node);
  const Tensor& x = operands[0];
  require_type(x, {Type::f32});
  require_type(operands[1], {Type::i32});
  require_shape(operands[1], {x.ne[2], 1, 1, 1});
  require_floats(operands.result(), x.ne);
  require(rope.n_dims > 0 && rope.n_dims % 2 == 0 && rope.n_dims <= x.ne[0],
          "n_dims is {}, but must be even and from 2 to {}", rope.n_dims, x.ne[0]);
  require(std::isfinite(rope.freq_base) && rope.freq_base >= 1, "freq_base must be finite and at least 1");
  require(std::isfinite(rope.freq_scale) && std::isfinite(rope.attn_factor),
          "freq_scale and attn_factor must be finite");
  if (!operands.has(2)) return;
  require_type(operands[2], {Type::f32});
  require_dense_rows(operands[2]);
  require(operands[2].ne[0] >= rope.n_dims / 2, "it needs {} frequency factors", rope.n_dims / 2);
}

NodeArguments rope_arguments(const PlacedOperands& operands) {
  const auto& rope = parameters<RopeParameters>(operands.node);
  kernels::RopeArguments arguments{};
  arguments.x = operands[0];
  arguments.positions = operands[1];
  arguments.frequency_factors = operands[2];
  arguments.result = operands.result();
  arguments.n_dims = rope.n_dims;
  arguments.mode = rope.mode == RopeMode::neox ? kernels::kRopeNeox : kernels::kRopeNormal;
  arguments.freq_base = rope.freq_base;
  arguments.freq_scale = rope.freq_scale;
  arguments.attn_factor = rope.attn_factor;
  arguments.n_ctx_orig = rope.n_ctx_orig;
  arguments.beta_fast = rope.beta_fast;
  arguments.beta_slow = rope.beta_slow;
  return arguments;
}

std::vector<uint64_t> rope_variant(const Node& node) {
  const auto& rope = parameters<RopeParameters>(node);
  return {static_cast<uint64_t>(rope.n_dims), static_cast<uint64_t>(rope.mode)};
}

// SOFT_MAX

void check_soft_max(const Operands& operands) {
  require(std::isfinite(parameters<SoftMaxParameters>(operands.node).scale), "its scale must be finite");
  const Tensor& x = operands[0];
  require_type(x, {Type::f32});
  require_floats(operands.result(), x.ne);
  if (operands.has(1)) require_mask(operands[1], x.ne);
}

NodeArguments soft_max_arguments(const PlacedOperands& operands) {
  const float scale = parameters<SoftMaxParameters>(operands.node).scale;
  return kernels::SoftMaxArguments{operands[0], operands[1], {}, operands.result(), scale, 0};
}

// GLU

void check_glu(const Operands& operands) {
  parameters<GluParameters>(operands.node);
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  if (operands.has(1)) {
    require_floats(operands[1], shape);
  } else {
    require(shape[0] % 2 == 0, "a row of {} elements cannot be halved", shape[0]);
    shape[0] /= 2;
  }
  require_floats(operands.result(), shape);
}

Kernel glu_kernel(const Operands& operands, const Optimisations& /*on*/) {
  return parameters<GluParameters>(operands.node).activation == Activation::gelu ? Kernel::geglu
                                                                                 : Kernel::glu;
}

NodeArguments glu_arguments(const PlacedOperands& operands) {
  const auto [swapped, activation] = parameters<GluParameters>(operands.node);
  const int32_t variant = activation == Activation::gelu ? kernels::kGeGlu : kernels::kSwiGlu;
  return kernels::GluArguments{operands[0], operands[1], operands.result(), variant, swapped, 0, 0};
}

// UNARY

void check_unary(const Operands& operands) {
  parameters<UnaryParameters>(operands.node);
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), operands[0].ne);
}

NodeArguments unary_arguments(const PlacedOperands& operands) {
  const bool is_gelu = parameters<UnaryParameters>(operands.node).activation == Activation::gelu;
  return kernels::UnaryArguments{operands[0], operands.result(),
                                 is_gelu ? kernels::kUnaryGelu : kernels::kUnarySilu};
}

// CONCAT

void check_concat(const Operands& operands) {
  const int32_t dimension = parameters<ConcatParameters>(operands.node).dimension;
  require(dimension >= 0 && dimension < kernels::kDimensions, "dimension is {}, but must be from 0 to {}",
          dimension, kernels::kDimensions - 1);
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  shape[dimension] = operands[1].ne[dimension];
  require_floats(operands[1], shape);
  shape[dimension] += operands[0].ne[dimension];
  require_floats(operands.result(), shape);
}

Kernel concat_kernel(const Operands& /*operands*/, const Optimisations& on) {
  return on.concat_split ? Kernel::concat : Kernel::concat_unsplit;
}

NodeArguments concat_arguments(const PlacedOperands& operands) {
  return kernels::ConcatArguments{operands[0], operands[1], operands.result(),
                                  parameters<ConcatParameters>(operands.node).dimension};
}

std::vector<uint64_t> concat_variant(const Node& node) {
  return {static_cast<uint64_t>(parameters<ConcatParameters>(node).dimension)};
}

// FLASH_ATTN_EXT

void check_flash_attention(const Operands& operands) {
  require(std::isfinite(parameters<FlashAttentionParameters>(operands.node).scale),
          "its scale must be finite");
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

NodeArguments flash_attention_arguments(const PlacedOperands& operands) {
  const float scale = parameters<FlashAttentionParameters>(operands.node).scale;
  const bool has_mask = operands.node.sources.size() > 3;
  return kernels::FlashAttentionArguments{operands[0],       operands[1], operands[2], operands[3],
                                          operands.result(), scale,       has_mask};
}

double flash_attention_work(const Operands& operands) {
  return static_cast<double>(operands.result().elements()) * 2 * kWorkPerDenseWeight *
         static_cast<double>(operands[1].ne[1]);
}

// GET_ROWS

void check_get_rows(const Operands& operands) {
  const Tensor& table = operands[0];
  const Tensor& indices = operands[1];
  require_type(table, {Type::f32, Type::f16, Type::q8_0});
  require_type(indices, {Type::i32});
  require_shape(indices, {indices.ne[0], table.ne[2], table.ne[3], 1});
  require_floats(operands.result(), {table.ne[0], indices.ne[0], table.ne[2], table.ne[3]});
}

Kernel get_rows_kernel(const Operands& operands, const Optimisations& on) {
  // Up to this size, chunks of 64 elements give no hart of the chip a second one.
  constexpr int64_t kMostElementsInChunks = int64_t{64} * 2048;
  if (!on.get_rows_split) return Kernel::get_rows_unsplit;
  return operands.result().elements() > kMostElementsInChunks ? Kernel::get_rows_blocks : Kernel::get_rows;
}

// SET_ROWS

void check_set_rows(const Operands& operands) {
  const Tensor& rows = operands[0];
  const Tensor& indices = operands[1];
  const Tensor& table = operands.result();
  require(table.view_of.has_value(), "its result must be a view of the table");
  require_result_is_destination(operands, 2);
  require_type(table, {Type::f16, Type::f32});
  require_floats(rows, {table.ne[0], rows.ne[1], table.ne[2], table.ne[3]});
  require(rows.ne[1] <= table.ne[1], "{} rows do not fit a table of {}", rows.ne[1], table.ne[1]);
  require_type(indices, {Type::i64, Type::i32});
  require(indices.ne[0] == rows.ne[1] && divides(indices.ne[1], rows.ne[2]) &&
              divides(indices.ne[2], rows.ne[3]) && indices.ne[3] == 1,
          "indices of shape {} do not match rows of shape {}", indices.ne, rows.ne);
}

double set_rows_work(const Operands& operands) {
  return static_cast<double>(operands[0].elements()) * kWorkPerElement;
}

// CONT and CPY

void check_copy(const Operands& operands) {
  const Tensor& x = operands[0];
  require_result_is_destination(operands, 1);
  require_type(x, {Type::f32, Type::f16, Type::i32});
  if (x.type == Type::i32) {
    require_type(operands.result(), {Type::i32});
  } else {
    require_type(operands.result(), {Type::f32, Type::f16});
  }
  require(x.elements() == operands.result().elements(), "it copies {} elements into {}", x.elements(),
          operands.result().elements());
}

NodeArguments copy_arguments(const PlacedOperands& operands) {
  return kernels::CopyArguments{operands[0], operands.result()};
}

constexpr std::array kOperations{
    Operation{.name = "ADD",
              .ggml_number = 2,
              .sources = {.fewest = 2, .most = 2, .in_place = 2},
              .check = check_element_map,
              .generic_kernel = always<Kernel::element_map>,
              .arguments = element_map_arguments<kernels::kOpAdd>},
    Operation{.name = "SUB",
              .ggml_number = 6,
              .sources = {.fewest = 2, .most = 2, .in_place = 2},
              .check = check_element_map,
              .generic_kernel = always<Kernel::element_map>,
              .arguments = element_map_arguments<kernels::kOpSub>},
    Operation{.name = "MUL",
              .ggml_number = 7,
              .sources = {.fewest = 2, .most = 2, .in_place = 2},
              .check = check_element_map,
              .generic_kernel = always<Kernel::element_map>,
              .arguments = element_map_arguments<kernels::kOpMul>},
    Operation{.name = "RMS_NORM",
              .ggml_number = 25,
              .sources = {.fewest = 1, .most = 1, .in_place = 1},
              .check = check_norm,
              .generic_kernel = always<Kernel::rms_norm>,
              .arguments = norm_arguments<kernels::NormArguments>,
              .element_limit = kApproximateFunction},
    Operation{.name = "NORM",
              .ggml_number = 24,
              .sources = {.fewest = 1, .most = 1, .in_place = 1},
              .check = check_norm,
              .generic_kernel = always<Kernel::layer_norm>,
              .arguments = norm_arguments<kernels::LayerNormArguments>,
              .element_limit = kApproximateFunction},
    Operation{.name = "MUL_MAT",
              .ggml_number = 29,
              .sources = {.fewest = 2, .most = 2},
              .check = check_mul_mat,
              .generic_kernel = mul_mat_kernel,
              .arguments = mul_mat_arguments,
              .ggml_nmse_limit = 5e-4,
              .element_limit = kHalfOperands,
              .work = mul_mat_work},
    Operation{.name = "ROPE",
              .ggml_number = 48,
              .sources = {.fewest = 2, .most = 3, .in_place = 1},
              .check = check_rope,
              .generic_kernel = always<Kernel::rope>,
              .arguments = rope_arguments,
              .element_limit = kApproximateFunction,
              .variant = rope_variant},
    Operation{.name = "SOFT_MAX",
              .ggml_number = 46,
              .sources = {.fewest = 1, .most = 2, .in_place = 1},
              .check = check_soft_max,
              .generic_kernel = always<Kernel::soft_max>,
              .arguments = soft_max_arguments,
              .ggml_nmse_limit = 1e-6,
              .element_limit = kApproximateFunction,
              .mask = 1},
    Operation{.name = "GLU",
              .ggml_number = 100,
              .sources = {.fewest = 1, .most = 2, .in_place = 2},
              .check = check_glu,
              .generic_kernel = glu_kernel,
              .arguments = glu_arguments,
              .element_limit = kApproximateFunction,
              .variant = activation_variant<GluParameters>},
    Operation{.name = "UNARY",
              .ggml_number = 91,
              .sources = {.fewest = 1, .most = 1, .in_place = 1},
              .check = check_unary,
              .generic_kernel = always<Kernel::unary>,
              .arguments = unary_arguments,
              .element_limit = kApproximateFunction,
              .variant = activation_variant<UnaryParameters>},
    Operation{.name = "CONCAT",
              .ggml_number = 22,
              .sources = {.fewest = 2, .most = 2, .may_be_empty = true},
              .check = check_concat,
              .generic_kernel = concat_kernel,
              .arguments = concat_arguments,
              .only_copies = true,
              .variant = concat_variant},
    Operation{.name = "FLASH_ATTN_EXT",
              .ggml_number = 74,
              .sources = {.fewest = 3, .most = 4},
              .check = check_flash_attention,
              .generic_kernel = always<Kernel::flash_attention>,
              .arguments = flash_attention_arguments,
              .ggml_nmse_limit = 5e-4,
              .element_limit = kHalfOperands,
              .mask = 3,
              .work = flash_attention_work},
    Operation{.name = "GET_ROWS",
              .ggml_number = 40,
              .sources = {.fewest = 2, .most = 2},
              .check = check_get_rows,
              .generic_kernel = get_rows_kernel,
              .arguments = plain_arguments<kernels::GetRowsArguments>,
              .only_copies = true},
    Operation{.name = "SET_ROWS",
              .ggml_number = 42,
              .sources = {.fewest = 2, .most = 3},
              .check = check_set_rows,
              .generic_kernel = always<Kernel::set_rows>,
              .arguments = plain_arguments<kernels::SetRowsArguments>,
              .only_copies = true,
              .work = set_rows_work},
    Operation{.name = "CONT",
              .ggml_number = 35,
              .sources = {.fewest = 1, .most = 2, .in_place = 1},
              .check = check_copy,
              .generic_kernel = always<Kernel::copy>,
              .arguments = copy_arguments,
              .only_copies = true},
    Operation{.name = "CPY",
              .ggml_number = 34,
              .sources = {.fewest = 1, .most = 2, .in_place = 1},
              .check = check_copy,
              .generic_kernel = always<Kernel::copy>,
              .arguments = copy_arguments,
              .only_copies = true,
              .ggml_nmse_limit = 1e-6},
};

}  // namespace

const Operation* find_operation(std::string_view name) {
  const auto* row = std::ranges::find(kOperations, name, &Operation::name);
  return row != kOperations.end() ? row : nullptr;
}

const Operation& operation_of(const Node& node) {
  const Operation* operation = find_operation(node.op);
  if (operation == nullptr) throw std::invalid_argument("there is no kernel for " + node.op);
  return *operation;
}

double estimate_work(const Graph& graph, const Node& node) {
  const Operands operands{graph, node};
  const auto work = operation_of(node).work;
  return work != nullptr ? work(operands)
                         : static_cast<double>(operands.result().elements()) * kWorkPerElement;
}

}  // namespace etsim::runtime
