// The operations that work on a row as a whole.
#include "runtime/graph/operations/parts.hpp"

namespace etsim::runtime {
namespace {

template <Kernel kKernel, class Arguments>
Operation norm_operation(std::string_view name, int32_t ggml_number) {
  return {.name = name,
          .ggml_number = ggml_number,
          .sources = {.fewest = 1, .most = 1, .in_place = 1},
          .parameters = {{.key = "eps", .word = 0, .absent = 1e-5, .least = 0}},
          .check = check_same_floats,
          .generic_kernel = always<kKernel>,
          .arguments = [](const PlacedOperands& in) -> NodeArguments {
            return Arguments{in[0], in.result(), parameter(in.node, "eps")};
          },
          .element_limit = kApproximateFunction};
}

constexpr std::array<std::string_view, kernels::kSections> kSectionKeys{"section_time", "section_height",
                                                                        "section_width", "section_extra"};

void check_rope(const Operands& operands) {
  const auto rotated = parameter<int32_t>(operands.node, "n_dims");
  const Tensor& x = operands[0];
  check_same_floats(operands);
  require_type(operands[1], {Type::i32});
  const bool has_sections = (parameter<int32_t>(operands.node, "mode") & kernels::kRopeSections) != 0;
  require_shape(operands[1], {x.ne[2] * (has_sections ? kernels::kSections : 1), 1, 1, 1});
  const auto has_pairs = [&](std::string_view key) { return parameter(operands.node, key) > 0; };
  require(!has_sections || std::ranges::any_of(kSectionKeys, has_pairs), "all its sections are empty");
  require(rotated % 2 == 0 && rotated <= x.ne[0], "n_dims is {}, but must be even and from 2 to {}", rotated,
          x.ne[0]);
  if (!operands.has(2)) return;
  require_type(operands[2], {Type::f32});
  require_dense_rows(operands[2]);
  require(operands[2].ne[0] >= rotated / 2, "it needs {} frequency factors", rotated / 2);
}

NodeArguments rope_arguments(const PlacedOperands& in) {
  const auto real = [&](std::string_view key) { return parameter(in.node, key); };
  const auto integer = [&](std::string_view key) { return parameter<int32_t>(in.node, key); };
  return kernels::RopeArguments{in[0],
                                in[1],
                                in[2],
                                in.result(),
                                0,
                                integer("n_dims"),
                                integer("mode"),
                                0,
                                integer("n_ctx_orig"),
                                real("freq_base"),
                                real("freq_scale"),
                                0,
                                real("attn_factor"),
                                real("beta_fast"),
                                real("beta_slow"),
                                {integer(kSectionKeys[0]), integer(kSectionKeys[1]), integer(kSectionKeys[2]),
                                 integer(kSectionKeys[3])}};
}

void check_soft_max(const Operands& operands) {
  check_same_floats(operands);
  if (operands.has(1)) require_mask(operands[1], operands[0].ne);
}

NodeArguments soft_max_arguments(const PlacedOperands& in) {
  return kernels::SoftMaxArguments{in[0], in[1], {}, in.result(), parameter(in.node, "scale"), 0};
}

Shape shape_of_sums(const Operands& operands) {
  const Shape& x = operands[0].ne;
  return {1, x[1], x[2], x[3]};
}

void check_sum_rows(const Operands& operands) {
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), shape_of_sums(operands));
}

void check_argsort(const Operands& operands) {
  require_type(operands[0], {Type::f32});
  require_type(operands.result(), {Type::i32});
  require_shape(operands.result(), operands[0].ne);
  require(operands[0].ne[0] <= kernels::kMaxSorted, "a row has {} elements, but may have at most {}",
          operands[0].ne[0], kernels::kMaxSorted);
}

}  // namespace

std::vector<Operation> row_operations() {
  using enum Parameter::Kind;
  return {norm_operation<Kernel::rms_norm, kernels::NormArguments>("RMS_NORM", 25),
          norm_operation<Kernel::layer_norm, kernels::LayerNormArguments>("NORM", 24),
          norm_operation<Kernel::l2_norm, kernels::L2NormArguments>("L2_NORM", 28),
          {.name = "SUM_ROWS",
           .ggml_number = 15,
           .sources = {.fewest = 1, .most = 1},
           .check = check_sum_rows,
           .generic_kernel = always<Kernel::sum_rows>,
           .arguments = [](const PlacedOperands& in) -> NodeArguments {
             return kernels::SumRowsArguments{in[0], in.result()};
           },
           .element_limit = kApproximateFunction,
           .implied_shape = shape_of_sums},
          {.name = "ARGSORT",
           .ggml_number = 69,
           .sources = {.fewest = 1, .most = 1},
           .parameters = {{"order", 0, choice, 0, 0, 1, {{"ascending", 0}, {"descending", 1}}}},
           .check = check_argsort,
           .generic_kernel = always<Kernel::argsort>,
           .arguments = [](const PlacedOperands& in) -> NodeArguments {
             return kernels::ArgsortArguments{in[0], in.result(), parameter<int32_t>(in.node, "order")};
           },
           .only_copies = true},
          {.name = "ROPE",
           .ggml_number = 48,
           .sources = {.fewest = 2, .most = 3, .in_place = 1},
           .parameters = {{"n_dims", 1, integer, Parameter::kRowLength, 2, INT32_MAX},
                          {"mode",
                           2,
                           choice,
                           0,
                           0,
                           kernels::kRopeInterleavedSections,
                           {{"normal", kernels::kRopeNormal},
                            {"neox", kernels::kRopeNeox},
                            {"mrope", kernels::kRopeSections},
                            {"imrope", kernels::kRopeInterleavedSections}}},
                          {kSectionKeys[0], 11, integer, 0, 0, kernels::kMaxSection},
                          {kSectionKeys[1], 12, integer, 0, 0, kernels::kMaxSection},
                          {kSectionKeys[2], 13, integer, 0, 0, kernels::kMaxSection},
                          {kSectionKeys[3], 14, integer, 0, 0, kernels::kMaxSection},
                          {"freq_base", 5, real, 10000, 1},
                          {"freq_scale", 6, real, 1, 0},
                          {"attn_factor", 8, real, 1, 0},
                          // Without YaRN these three change no result, but users' kernels get them.
                          {"n_ctx_orig", 4, integer, 0, 0, INT32_MAX},
                          {"beta_fast", 9, real, 32, 0},
                          {"beta_slow", 10, real, 1, 0},
                          {"with YaRN", 7, unsupported},
                          {"from an offset in the row", 15, unsupported}},
           .check = check_rope,
           .generic_kernel = always<Kernel::rope>,
           .arguments = rope_arguments,
           .element_limit = kApproximateFunction},
          {.name = "SOFT_MAX",
           .ggml_number = 46,
           .sources = {.fewest = 1, .most = 2, .in_place = 1},
           .parameters = {{"scale", 0, real, 1}, {"with ALiBi", 1, unsupported}},
           .check = check_soft_max,
           .generic_kernel = always<Kernel::soft_max>,
           .arguments = soft_max_arguments,
           .ggml_nmse_limit = 1e-6,
           .element_limit = kApproximateFunction,
           .mask = 1}};
}

}  // namespace etsim::runtime
