#include "tests/support/random_graph.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/reference/comparison.hpp"

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;

// Each step takes a [width, tokens] tensor to another.
class RandomGraph {
 public:
  explicit RandomGraph(GraphBuilder& builder)
      : builder_(builder),
        head_size_(rarely() ? 2 * builder.pick(3, 20) : 16 * builder.pick(1, 3)),
        heads_(builder.pick(1, 4)),
        tokens_(builder.toss() ? 1 : builder.pick(2, 3)),
        width_(head_size_ * heads_),
        arena_(builder.tensor({4 * width_ * tokens_, 1, 1, 1})) {}

  void build() {
    constexpr std::array kSteps{&RandomGraph::add_and_norm,   &RandomGraph::norm_and_rope,
                                &RandomGraph::rope,           &RandomGraph::project_and_add,
                                &RandomGraph::feed_forward,   &RandomGraph::layer_norm,
                                &RandomGraph::join_and_choose};
    TensorId x = builder_.tensor(rows());
    for (int64_t steps = builder_.pick(2, 5); steps > 0; --steps) {
      x = (this->*kSteps.at(builder_.pick(0, kSteps.size() - 1)))(x);
    }
    builder_.output(x);
    for (const TensorId id : read_at_end_)
      builder_.node("CONT", {id}, builder_.output(builder_.tensor(shape_of(id))));
  }

 private:
  bool rarely() { return builder_.pick(0, 7) == 0; }
  Shape rows() const { return {width_, tokens_, 1, 1}; }
  Shape shape_of(TensorId id) const { return builder_.graph.tensors[id].ne; }
  Activation activation() { return builder_.toss() ? Activation::gelu : Activation::silu; }

  // Whatever a result in the arena overwrites, the graph still has one meaning: that of its nodes in order.
  TensorId place(const Shape& shape, const std::vector<TensorId>& sources, bool may_be_in_place) {
    const int64_t choice = builder_.pick(0, 2);
    if (choice == 0) return builder_.tensor(shape);
    const int64_t room = shape_of(arena_)[0] - shape[0] * shape[1] * shape[2];
    const int64_t alignment = rarely() ? 1 : 16;
    const TensorId result =
        choice == 1 && may_be_in_place
            ? builder_.alias(sources[0])
            : builder_.view(arena_, shape, builder_.pick(0, room / alignment) * alignment * sizeof(float));
    const auto is_spared = [&](TensorId source) {
      return !builder_.graph.overlap(source, result) ||
             (may_be_in_place && builder_.graph.same_elements(source, result));
    };
    return std::ranges::all_of(sources, is_spared) ? result : builder_.tensor(shape);
  }

  TensorId finish(TensorId result) {
    if (!rarely()) return result;
    if (builder_.toss()) return builder_.output(result);
    read_at_end_.push_back(builder_.view(result, {shape_of(result)[0], 1, 1, 1}));
    return result;
  }

  TensorId map(const std::string& op, const std::vector<TensorId>& sources,
               const runtime::OpParameters& parameters = {}) {
    return finish(builder_.node(op, sources, place(shape_of(sources[0]), sources, true), parameters));
  }

  TensorId compute(const std::string& op, const std::vector<TensorId>& sources, const Shape& shape,
                   const runtime::OpParameters& parameters = {}) {
    return finish(builder_.node(op, sources, place(shape, sources, false), parameters));
  }

  TensorId reshape(TensorId x, const Shape& shape) {
    return builder_.node("RESHAPE", {x}, builder_.view(x, shape));
  }

  TensorId norm_mul(TensorId x) {
    const TensorId norm = map("RMS_NORM", {x}, NormParameters{});
    return map("MUL", {norm, builder_.tensor({rarely() ? 2 : shape_of(x)[0], 1, 1, 1})});
  }

  TensorId product(TensorId x, Type type) {
    const Shape shape{width_, width_, 1, 1};
    const float largest = 2 / std::sqrt(static_cast<float>(width_));
    return compute("MUL_MAT", {builder_.tensor(shape, type, {}, largest), x}, rows());
  }

  Type weight_type() {
    if (width_ % kernels::kQ8Weights == 0 && builder_.pick(0, 2) == 0) return Type::q8_0;
    return builder_.toss() ? Type::f16 : Type::f32;
  }

  TensorId consecutive(Type type, int64_t first) {
    std::vector<int64_t> values(tokens_);
    std::iota(values.begin(), values.end(), first);
    return builder_.indices(type, {tokens_, 1, 1, 1}, values);
  }

  // Either the rotated heads go on, or they go to a cache and `other` does.
  TensorId rotate(TensorId heads, TensorId other) {
    const RopeParameters parameters{static_cast<int32_t>(rarely() ? head_size_ - 2 : head_size_),
                                    builder_.toss() ? RopeMode::neox : RopeMode::normal};
    std::vector sources{heads, consecutive(Type::i32, builder_.pick(0, 5))};
    if (builder_.toss()) sources.push_back(builder_.floats(std::vector<float>(head_size_ / 2, 1.5F)));
    const TensorId rotated = reshape(map("ROPE", sources, parameters), rows());
    if (builder_.toss()) return rotated;
    const TensorId cache =
        builder_.output(builder_.tensor({width_, 6, 1, 1}, rarely() ? Type::f32 : Type::f16));
    builder_.node("SET_ROWS", {rotated, consecutive(Type::i64, builder_.pick(0, 3))}, builder_.alias(cache));
    return other;
  }

  TensorId heads_of(TensorId x) { return reshape(x, {head_size_, heads_, tokens_, 1}); }

  TensorId add_and_norm(TensorId x) {
    return norm_mul(map("ADD", {x, builder_.tensor(rarely() ? Shape{1, 1, 1, 1} : rows())}));
  }
  TensorId norm_and_rope(TensorId x) { return rotate(norm_mul(heads_of(product(x, weight_type()))), x); }
  TensorId rope(TensorId x) { return rotate(heads_of(product(x, weight_type())), x); }

  TensorId project_and_add(TensorId x) {
    return map("ADD", {product(builder_.toss() ? norm_mul(x) : x, weight_type()), x});
  }

  TensorId feed_forward(TensorId x) {
    const TensorId input = builder_.toss() ? norm_mul(x) : x;
    const Type type = weight_type();
    const TensorId gate = product(input, type);
    const TensorId up = product(input, rarely() ? weight_type() : type);
    return map("GLU", {gate, up}, GluParameters{false, activation()});
  }

  TensorId layer_norm(TensorId x) {
    const TensorId norm = map("NORM", {x}, NormParameters{});
    return map("UNARY", {norm}, UnaryParameters{activation()});
  }

  TensorId join_and_choose(TensorId x) {
    const TensorId both = compute("CONCAT", {builder_.tensor({width_, 1, 1, 1}), x},
                                  {width_, tokens_ + 1, 1, 1}, ConcatParameters{1});
    return compute("GET_ROWS", {both, consecutive(Type::i32, 1)}, rows());
  }

  GraphBuilder& builder_;
  int64_t head_size_;
  int64_t heads_;
  int64_t tokens_;
  int64_t width_;
  TensorId arena_;
  std::vector<TensorId> read_at_end_;
};

}  // namespace

void add_random_graph(GraphBuilder& builder) { RandomGraph(builder).build(); }

std::string disagreement(const runtime::Graph& graph, const std::map<TensorId, Bytes>& expected,
                         const std::map<TensorId, Bytes>& actual) {
  if (expected.empty()) return "there is no output";
  for (const auto& [id, bytes] : expected) {
    const runtime::Tensor& tensor = graph.tensors[id];
    if (!actual.contains(id)) return "'" + tensor.name + "' is missing";
    const runtime::Comparison comparison = runtime::compare(tensor.type, bytes, actual.at(id), {});
    if (comparison.mismatch) return "'" + tensor.name + "' " + comparison.mismatch->problem;
  }
  return {};
}

}  // namespace etsim::test
