// Each list of operands, each mode and each number is in the order that its shader declares.
#include "kernels/vulkan/operations.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numbers>
#include <utility>

#include "kernels/vulkan/footprints.hpp"

namespace etsim::kernels::vulkan {
namespace {

constexpr int64_t kWideLoadBytes = 16;
constexpr int64_t kElementsPerStep = 8;  // along a row of F32 or F16
constexpr int64_t kWeightsPerStep = 32;  // of blocks

int64_t parts(int64_t total, int64_t part) { return (total + part - 1) / part; }

// `elements` maps the tensor and a tile to one box.
template <class Elements>
Operand input(const Tensor& tensor, Elements elements) {
  return {tensor, [=](const Box& tile, const VisitBox& visit) { visit(elements(tensor, tile)); }};
}

Operand output(Operand operand) {
  operand.written = true;
  return operand;
}

template <class Elements>
Operand output(const Tensor& tensor, Elements elements) {
  return output(input(tensor, elements));
}

Operand listed_rows(const Tensor& table, const Tensor& indices) {
  return {table, [=](const Box& tile, const VisitBox& visit) {
            visit_listed_rows(indices, table.ne[1], tile, visit);
          }};
}

Job job_of(Shader shader, const Box& items, std::vector<Operand> operands) {
  Job job;
  job.shader = shader;
  job.items = items;
  job.operands = std::move(operands);
  return job;
}

// An item is a row, which the shader goes over `passes` times.
Job row_job(Shader shader, const Tensor& x, int64_t passes, std::vector<Operand> operands) {
  Job job = job_of(shader, {{}, {1, x.ne[1], x.ne[2], x.ne[3]}}, std::move(operands));
  job.row_work = {x.ne[0], passes * x.ne[0]};
  return job;
}

// Blocks are read in one way wherever they lie.
bool are_aligned(std::initializer_list<const Tensor*> tensors) {
  return std::ranges::all_of(tensors, [](const Tensor* tensor) {
    if (!tensor->present() || is_quantised(tensor->type)) return true;
    uint64_t starts = tensor->data;
    for (size_t i = 1; i < kDimensions; ++i) starts |= tensor->ne[i] > 1 ? tensor->nb[i] : 0;
    return starts % kWideLoadBytes == 0 && tensor->ne[0] % kElementsPerStep == 0;
  });
}

// From items to the elements that they stand for, `size` an item along one dimension.
Box scaled(Box box, size_t dimension, int64_t size, int64_t limit) {
  box.begin[dimension] *= size;
  box.end[dimension] = std::min(box.end[dimension] * size, limit);
  return box;
}

Box exchange_dimensions_1_and_2(Box box) {
  std::swap(box.begin[1], box.begin[2]);
  std::swap(box.end[1], box.end[2]);
  return box;
}

Box tokens_of(const Tensor& /*list*/, const Box& heads) {
  return {{heads.begin[2], 0, 0, 0}, {heads.end[2], 1, 1, 1}};
}

Box all_of(const Tensor& tensor, const Box& /*tile*/) { return whole(tensor); }

// The cache as [head size, heads, its rows].
Operand cached_heads(const Tensor& x, const Tensor& indices, Tensor cache) {
  cache.ne[2] = cache.ne[1];
  cache.nb[2] = cache.nb[1];
  cache.ne[0] = x.ne[0];
  cache.ne[1] = x.ne[1];
  cache.nb[1] = x.ne[0] * cache.nb[0];
  return {cache, [=](const Box& tile, const VisitBox& visit) {
            const Box tokens{{0, tile.begin[2], 0, 0}, {1, tile.end[2], 1, 1}};
            visit_listed_rows(indices, cache.ne[2], tokens, [&](const Box& row) {
              visit({{0, tile.begin[1], row.begin[1], 0}, {cache.ne[0], tile.end[1], row.end[1], 1}});
            });
          }};
}

// The numbers are those of shaders/norm.comp.
enum class NormKind : uint32_t { rms, centred, by_length, sum };

Job norm_job(const Tensor& x, const Norm& norm, const Tensor& result, NormKind kind) {
  Job job =
      row_job(Shader::norm, x, kind == NormKind::centred ? 3 : 2,
              {input(x, repeated_rows), input(norm.weights, repeated_rows), output(result, repeated_rows)});
  job.mode = static_cast<uint32_t>(kind);
  job.numbers[0] = norm.eps;
  return job;
}

// The numbers are those of shaders/element_map.comp.
enum class ElementOp : uint32_t { add, sub, mul, silu, gelu, scale, div, sigmoid, softplus, clamp };

// b is repeated to a's shape. An activation is applied to a, and multiplied by b if that is present.
Job element_map(ElementOp op, const Tensor& a, const Tensor& b, const Tensor& result) {
  Job job = job_of(Shader::element_map, whole(result),
                   {input(a, repeated), input(b, repeated), output(result, repeated)});
  job.mode = static_cast<uint32_t>(op);
  return job;
}

}  // namespace

Job job_for(const ElementMapArguments& arguments) {
  const auto& [a, b, result] = arguments;
  const ElementOp op = result.op == kOpAdd   ? ElementOp::add
                       : result.op == kOpSub ? ElementOp::sub
                       : result.op == kOpMul ? ElementOp::mul
                                             : ElementOp::div;
  return element_map(op, a, b, result);
}

Job job_for(const UnaryArguments& arguments) {
  const ElementOp op = arguments.function == kUnaryGelu      ? ElementOp::gelu
                       : arguments.function == kUnarySilu    ? ElementOp::silu
                       : arguments.function == kUnarySigmoid ? ElementOp::sigmoid
                                                             : ElementOp::softplus;
  return element_map(op, arguments.x, {}, arguments.result);
}

Job job_for(const ClampArguments& arguments) {
  Job job = element_map(ElementOp::clamp, arguments.x, {}, arguments.result);
  job.numbers = {arguments.least, arguments.most};
  return job;
}

Job job_for(const ScaleArguments& arguments) {
  Job job = element_map(ElementOp::scale, arguments.x, {}, arguments.result);
  job.numbers = {arguments.scale, arguments.bias};
  return job;
}

Job job_for(const GluArguments& arguments) {
  Tensor gate = arguments.gate;
  Tensor value = arguments.value;
  if (!value.present()) {
    gate.ne[0] /= 2;
    value = gate;
    (arguments.swapped != 0 ? gate : value).data += gate.ne[0] * gate.nb[0];
  }
  return element_map(arguments.variant == kGeGlu ? ElementOp::gelu : ElementOp::silu, gate, value,
                     arguments.result);
}

Job job_for(const CopyArguments& arguments) {
  const Tensor& x = arguments.x;
  const Tensor& result = arguments.result;
  const Operand reshaped{
      result, [=](const Box& tile, const VisitBox& visit) { visit_reshaped(x, tile, result, visit); }};
  return job_of(Shader::copy, whole(x), {input(x, repeated), output(reshaped)});
}

Job job_for(const ConcatArguments& arguments) {
  const auto& [a, b, result, dimension, padding] = arguments;
  const auto starting_at = [dimension = dimension](int64_t first) {
    return [=](const Tensor& part, Box tile) {
      for (int64_t* edge : {&tile.begin.at(dimension), &tile.end.at(dimension)}) {
        *edge = std::clamp<int64_t>(*edge - first, 0, part.ne[dimension]);
      }
      return tile;
    };
  };
  Job job =
      job_of(Shader::concat, whole(result),
             {input(a, starting_at(0)), input(b, starting_at(a.ne[dimension])), output(result, repeated)});
  job.integer = dimension;
  return job;
}

Job job_for(const GetRowsArguments& arguments) {
  const auto& [table, indices, result] = arguments;
  return job_of(Shader::get_rows, whole(result),
                {listed_rows(table, indices), input(indices, entries_of), output(result, repeated)});
}

Job job_for(const SetRowsArguments& arguments) {
  const auto& [rows, indices, table] = arguments;
  return job_of(Shader::set_rows, whole(rows),
                {input(rows, repeated), input(indices, entries_of), output(listed_rows(table, indices))});
}

Job rms_norm(const Tensor& x, const Norm& norm, const Tensor& result) {
  return norm_job(x, norm, result, NormKind::rms);
}

Job job_for(const NormArguments& arguments) {
  return rms_norm(arguments.x, {.eps = arguments.eps}, arguments.result);
}

Job job_for(const LayerNormArguments& arguments) {
  return norm_job(arguments.x, {.eps = arguments.eps}, arguments.result, NormKind::centred);
}

Job job_for(const L2NormArguments& arguments) {
  return norm_job(arguments.x, {.eps = arguments.eps}, arguments.result, NormKind::by_length);
}

Job job_for(const SumRowsArguments& arguments) {
  return norm_job(arguments.x, {}, arguments.result, NormKind::sum);
}

Job job_for(const ArgsortArguments& arguments) {
  const Tensor& x = arguments.x;
  Job job = row_job(Shader::argsort, x, x.ne[0] + 1,
                    {input(x, repeated_rows), output(arguments.result, repeated_rows)});
  job.mode = arguments.descending;
  return job;
}

Job rope(const RopeArguments& rope, const Norm& norm, const Tensor& indices) {
  const auto one_for_each_pair = [pairs = rope.n_dims / 2](const Tensor&, const Box&) {
    return Box{{}, {pairs, 1, 1, 1}};
  };
  Job job = row_job(Shader::rope, rope.x, 2,
                    {input(rope.x, repeated_rows), input(norm.weights, repeated_rows),
                     input(rope.positions, rope.has_sections() ? all_of : tokens_of),
                     input(rope.frequency_factors, one_for_each_pair), input(indices, tokens_of),
                     output(indices.present() ? cached_heads(rope.x, indices, rope.result)
                                              : input(rope.result, repeated_rows))});
  job.mode = rope.mode == kRopeNormal ? 0 : rope.mode == kRopeNeox ? 1 : rope.mode == kRopeSections ? 2 : 3;
  for (int i = 0; rope.has_sections() && i < kSections; ++i) job.mode |= rope.sections[i] << (2 + 7 * i);
  job.integer = rope.n_dims;
  job.numbers = {norm.eps, static_cast<float>(-2 * std::log(double{rope.freq_base}) / rope.n_dims),
                 static_cast<float>(rope.freq_scale / (2 * std::numbers::pi)), rope.attn_factor};
  return job;
}

Job job_for(const RopeArguments& arguments) { return rope(arguments, {}, {}); }

Job job_for(const SoftMaxArguments& arguments) {
  Job job = row_job(Shader::soft_max, arguments.x, 3,
                    {input(arguments.x, repeated_rows), input(arguments.mask, repeated_rows),
                     output(arguments.result, repeated_rows)});
  job.numbers[0] = arguments.scale;
  return job;
}

Job mul_mat(const Product& product) {
  constexpr uint32_t kGelu = 1;
  constexpr uint32_t kFourColumns = 2;
  const Tensor& x = product.x;
  const Box all = whole(product.result);
  const int64_t rows = product.up_weights.present() ? 4 : 8;
  const int64_t columns = x.ne[1] > 1 ? 4 : 1;

  const auto results = [=](const Box& tile) {
    return scaled(scaled(tile, 0, rows, all.end[0]), 1, columns, all.end[1]);
  };
  const auto of_results = [=](const Tensor& tensor, const Box& tile) {
    return repeated(tensor, results(tile));
  };
  const auto of_x = [=](const Tensor& tensor, const Box& tile) {
    return repeated_rows(tensor, results(tile));
  };
  const auto of_weights = [=](const Tensor& weights, const Box& tile) {
    Box box = shared_matrices(weights, x, tile);
    box.begin[1] = results(tile).begin[0];
    box.end[1] = results(tile).end[0];
    return box;
  };
  const auto with_first_item = [](const Tensor& tensor, const Box& tile) {
    return tile.begin[0] == 0 ? whole(tensor) : Box{};
  };

  Job job =
      job_of(Shader::mul_mat, {{}, {parts(all.end[0], rows), parts(all.end[1], columns), x.ne[2], x.ne[3]}},
             {input(product.weights, of_weights), input(product.up_weights, of_weights), input(x, of_x),
              input(product.norm.weights, of_x), input(product.residual, of_results),
              output(product.normalised, with_first_item), output(product.result, of_results)});
  job.mode = (product.gelu ? kGelu : 0) | (columns > 1 ? kFourColumns : 0);
  job.aligned = are_aligned({&product.weights, &product.up_weights, &x, &product.norm.weights});
  job.numbers[0] = product.norm.eps;
  const int64_t steps =
      parts(x.ne[0], is_quantised(product.weights.type) ? kWeightsPerStep : kElementsPerStep);
  job.row_work = {steps, steps + (product.normalised.present() ? x.ne[0] : 0)};
  return job;
}

Job job_for(const MulMatArguments& arguments) {
  return mul_mat({arguments.weights, arguments.x, arguments.result});
}

Job job_for(const MulMatIdArguments& arguments) {
  const Tensor& weights = arguments.weights;
  const Tensor& x = arguments.x;
  const Operand experts{
      weights, [weights, ids = arguments.ids](const Box& tile, const VisitBox& visit) {
        visit_listed_rows(ids, weights.ne[2], tile, [&](const Box& listed) {
          visit({{0, tile.begin[0], listed.begin[1], 0}, {weights.ne[0], tile.end[0], listed.end[1], 1}});
        });
      }};
  Job job = job_of(Shader::mul_mat_id, whole(arguments.result),
                   {experts, input(x, repeated_rows), input(arguments.ids, entries_of),
                    output(arguments.result, repeated)});
  job.aligned = are_aligned({&weights, &x});
  const int64_t steps = parts(x.ne[0], is_quantised(weights.type) ? kWeightsPerStep : kElementsPerStep);
  job.row_work = {steps, steps};
  return job;
}

Job job_for(const SsmConvArguments& arguments) {
  const int64_t taps = arguments.weights.ne[0];
  const auto of_x = [taps](const Tensor&, const Box& tile) {
    return Box{{tile.begin[1], tile.begin[0], tile.begin[2], 0},
               {tile.end[1] + taps - 1, tile.end[0], tile.end[2], 1}};
  };
  const auto of_weights = [taps](const Tensor&, const Box& tile) {
    return Box{{0, tile.begin[0], 0, 0}, {taps, tile.end[0], 1, 1}};
  };
  Job job = job_of(
      Shader::ssm_conv, whole(arguments.result),
      {input(arguments.x, of_x), input(arguments.weights, of_weights), output(arguments.result, repeated)});
  job.row_work = {taps, taps};
  return job;
}

Job job_for(const DeltaNetArguments& arguments) {
  const Index ne = std::to_array(arguments.v.ne);
  const auto in_rows = [&](Tensor tensor) {
    std::ranges::copy(Index{ne[0], tensor.elements() / ne[0], 1, 1}, tensor.ne);
    tensor.nb[0] = sizeof(float);
    tensor.nb[1] = ne[0] * sizeof(float);
    return tensor;
  };
  const auto of_heads = [ne](const Tensor& tensor, Box tile) {
    tile.end[2] = ne[2];
    return repeated_rows(tensor, tile);
  };
  // The rows of a state that comes after the outputs of so many tokens, and those outputs.
  const auto state_after = [ne](int64_t tokens) {
    return [=](const Box& tile, const VisitBox& visit) {
      for_each_row(tile, [&](int64_t head, int64_t, int64_t sequence) {
        const int64_t first = ne[1] * tokens * ne[3] + ne[0] * (head + ne[1] * sequence);
        visit({{0, first + tile.begin[0], 0, 0}, {ne[0], first + tile.end[0], 1, 1}});
        for (int64_t token = 0; token < tokens; ++token) {
          const int64_t row = head + ne[1] * (token + tokens * sequence);
          visit({{tile.begin[0], row, 0, 0}, {tile.end[0], row + 1, 1, 1}});
        }
      });
    };
  };
  Job job = job_of(Shader::delta_net, {{}, {ne[0], ne[1], 1, ne[3]}},
                   {input(arguments.q, of_heads),
                    input(arguments.k, of_heads),
                    input(arguments.v, of_heads),
                    input(arguments.gate, of_heads),
                    input(arguments.beta, of_heads),
                    {in_rows(arguments.state), state_after(0)},
                    output({in_rows(arguments.result), state_after(ne[2])})});
  job.numbers[0] = arguments.scale;
  // A team does not divide the tokens, nor the steps of its own sums.
  constexpr int64_t kUndividedSteps = 32 * kMaxDeltaHead;
  job.row_work = {ne[0], (ne[2] + 1) * (2 * ne[0] + kUndividedSteps)};
  return job;
}

Job job_for(const FlashAttentionArguments& arguments) {
  constexpr int64_t kValuesPerItem = 64;
  const Tensor& q = arguments.q;
  const Tensor& k = arguments.k;
  const auto of_tokens = [](const Tensor& tensor, const Box& tile) {
    return repeated_rows(tensor, exchange_dimensions_1_and_2(tile));
  };
  const auto of_heads = [q](const Tensor& cache, const Box& tile) {
    return shared_matrices(cache, q, exchange_dimensions_1_and_2(tile));
  };
  const auto of_results = [](const Tensor& result, const Box& tile) {
    return scaled(tile, 0, kValuesPerItem, result.ne[0]);
  };

  Box items = whole(arguments.result);
  items.end[0] = parts(items.end[0], kValuesPerItem);
  Job job = job_of(Shader::flash_attention, items,
                   {input(q, of_tokens), input(k, of_heads), input(arguments.v, of_heads),
                    input(arguments.mask, of_tokens), output(arguments.result, of_results)});
  job.aligned = are_aligned({&q, &k, &arguments.v});
  job.numbers[0] = arguments.scale;
  job.row_work = {k.ne[1], k.ne[1] * (parts(k.ne[0], kElementsPerStep) + 2)};
  return job;
}

}  // namespace etsim::kernels::vulkan
