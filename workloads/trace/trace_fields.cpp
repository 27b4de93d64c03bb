#include "workloads/trace/trace_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "soc/memory_map.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::workloads {
namespace {

using kernels::kDimensions;
using kernels::Type;

constexpr int64_t kMaxExtent = std::numeric_limits<int32_t>::max();
constexpr auto kMaxBytes = static_cast<int64_t>(soc::kDramBytes);
constexpr size_t kMaxValues = 1 << 20;

Type read_type(const JsonField& field) {
  const std::optional<Type> type = runtime::find_type(upper_case(field.text()));
  if (type) return *type;
  std::vector<std::string_view> names;
  for (const Type known : runtime::all_types()) names.push_back(runtime::type_name(known));
  field.refuse(fmt::format("unknown type \"{}\"; there are {}", field.text(), fmt::join(names, ", ")));
}

runtime::Shape read_shape(const JsonField& field) {
  runtime::Shape shape{1, 1, 1, 1};
  size_t dimension = 0;
  for (const JsonField& extent : field.elements(1, kDimensions))
    shape[dimension++] = extent.integer(0, kMaxExtent);
  return shape;
}

// In floating point, which cannot overflow. All later arithmetic on sizes relies on these two checks.
void check_elements(const JsonField& entry, const runtime::Tensor& tensor) {
  if (tensor.ne[0] % kernels::block_elements(tensor.type) != 0) {
    entry.refuse(fmt::format("a {} row is a multiple of {} elements, not {}", runtime::type_name(tensor.type),
                             kernels::block_elements(tensor.type), tensor.ne[0]));
  }
  double bytes =
      static_cast<double>(kernels::block_bytes(tensor.type)) / kernels::block_elements(tensor.type);
  for (const int64_t extent : tensor.ne) bytes *= std::max<int64_t>(extent, 1);
  if (bytes > kMaxBytes) {
    entry.refuse(fmt::format("the shape [{}] needs more than the card's {} GiB", fmt::join(tensor.ne, ", "),
                             kMaxBytes >> 30));
  }
}

void check_strides(const JsonField& entry, const runtime::Tensor& tensor) {
  double reach = 0;
  for (int i = 1; i < kDimensions; ++i)
    reach += static_cast<double>(std::max<int64_t>(tensor.ne[i] - 1, 0)) * tensor.nb[i];
  reach += static_cast<double>(tensor.ne[0]) / kernels::block_elements(tensor.type) * tensor.nb[0];
  if (reach > kMaxBytes)
    entry.refuse(fmt::format("the strides reach past the card's {} GiB", kMaxBytes >> 30));
}

bool is_integer(Type type) { return type == Type::i32 || type == Type::i64; }

double largest_value(Type type) {
  if (kernels::is_quantised(type))
    return 13'606 * kernels::format_of(type).deviation /
           kernels::format_of(type).second_scale;  // its scales stay finite
  if (is_integer(type)) return type == Type::i32 ? std::numeric_limits<int32_t>::max() : 0x1p53;
  return type == Type::f16 ? 65504 : std::numeric_limits<float>::max();
}

double read_value(const JsonField& field, Type type) {
  const double largest = largest_value(type);
  if (is_integer(type)) {
    return static_cast<double>(field.integer(-static_cast<int64_t>(largest), static_cast<int64_t>(largest)));
  }
  if (!field.is_string()) return field.number(-largest, largest);
  field.keyword({"-inf"});  // attention masks need it, and JSON has no number for it
  return -std::numeric_limits<double>::infinity();
}

double value_or(const JsonField& fill, std::string_view key, Type type, double absent) {
  const std::optional<JsonField> field = fill.find(key);
  return field ? read_value(*field, type) : absent;
}

void check_fits(const JsonField& fill, double extreme, Type type) {
  if (std::abs(extreme) <= largest_value(type)) return;
  fill.refuse(fmt::format("the values reach {:g}, beyond {}", extreme, runtime::type_name(type)));
}

RandomFill read_random(const JsonField& field, Type type) {
  field.allow_only({"kind", "mean", "deviation"});
  if (is_integer(type)) field.refuse("integers are filled with \"sequence\" or \"values\"");
  const RandomFill fill{.mean = value_or(field, "mean", type, 0),
                        .deviation = field.at("deviation").number(0, largest_value(type))};
  if (kernels::is_quantised(type) && fill.mean != 0)
    field.refuse(fmt::format("a {} fill has a mean of 0", runtime::type_name(type)));
  check_fits(field, std::abs(fill.mean) + std::sqrt(3) * fill.deviation, type);
  return fill;
}

SequenceFill read_sequence(const JsonField& field, const runtime::Tensor& tensor) {
  field.allow_only({"kind", "start", "step"});
  const SequenceFill fill{.start = value_or(field, "start", tensor.type, 0),
                          .step = value_or(field, "step", tensor.type, 1)};
  check_fits(field, fill.start + fill.step * (tensor.elements() - 1), tensor.type);
  return fill;
}

ValuesFill read_values(const JsonField& field, const runtime::Tensor& tensor) {
  field.allow_only({"kind", "values"});
  std::vector<double> values;
  for (const JsonField& value :
       field.at("values").elements(1, std::min<size_t>(kMaxValues, tensor.elements()))) {
    values.push_back(read_value(value, tensor.type));
  }
  return ValuesFill(std::move(values));
}

CausalMaskFill read_causal_mask(const JsonField& field, const runtime::Tensor& tensor) {
  field.allow_only({"kind", "first_position"});
  if (is_integer(tensor.type) || !tensor.is_contiguous()) field.refuse("a mask is F32 or F16, without gaps");
  const std::optional<JsonField> first = field.find("first_position");
  return {first ? first->integer(0, kMaxExtent) : 0};
}

double read_parameter(const JsonField& field, const runtime::Parameter& parameter) {
  using enum runtime::Parameter::Kind;
  if (parameter.kind == real) return field.number(parameter.least, parameter.most);
  if (parameter.kind == boolean) return field.boolean() ? 1 : 0;
  if (parameter.kind == integer) return field.integer(parameter.least, parameter.most);
  std::vector<std::string_view> names;
  for (const auto& [name, number] : parameter.choices) names.push_back(name);
  return parameter.choices[std::ranges::find(names, field.keyword(names)) - names.begin()].second;
}

}  // namespace

runtime::OpParameters read_parameters(const JsonField& entry, const runtime::Operation* operation,
                                      int64_t row_length, std::vector<std::string_view> keys) {
  runtime::OpParameters words{};
  for (size_t i = 0; operation != nullptr && i < operation->parameters.size(); ++i) {
    const runtime::Parameter& parameter = operation->parameters[i];
    if (parameter.kind == runtime::Parameter::Kind::unsupported) continue;
    const std::optional<JsonField> field = entry.find(keys.emplace_back(parameter.key));
    const double absent = parameter.absent == runtime::Parameter::kRowLength ? row_length : parameter.absent;
    parameter.set(words, field ? read_parameter(*field, parameter) : absent);
  }
  entry.allow_only(keys);
  return words;
}

void read_layout(const JsonField& entry, runtime::Tensor& tensor) {
  const std::optional<JsonField> type = entry.find("type");
  const std::optional<JsonField> shape = entry.find("shape");
  const Type inherited_type = tensor.type;
  if (type) tensor.type = read_type(*type);
  if (shape) tensor.ne = read_shape(*shape);
  check_elements(entry, tensor);

  if (!tensor.view_of || shape || tensor.type != inherited_type) {
    tensor.nb = runtime::contiguous_strides(tensor.type, tensor.ne);
  }
  if (const auto field = entry.find("strides")) {
    const std::vector<JsonField> strides = field->elements(1, kDimensions);
    for (size_t i = 0; i < kDimensions; ++i) {
      if (i < strides.size()) {
        tensor.nb[i] = strides[i].integer(0, kMaxBytes);
      } else if (tensor.ne[i] > 1) {
        field->refuse(fmt::format("dimension {} has no stride", i));
      }
    }
  }
  check_strides(entry, tensor);
}

Fill read_fill(const JsonField& field, const runtime::Tensor& tensor) {
  const std::string kind =
      field.at("kind").keyword({"random", "sequence", "values", "causal_mask", "scratch"});
  if (kind == "scratch") {
    field.allow_only({"kind"});
    return ScratchFill{};
  }
  if (kind == "random") return read_random(field, tensor.type);
  if (kernels::is_quantised(tensor.type))
    field.refuse(fmt::format("{} is filled with \"random\"", runtime::type_name(tensor.type)));
  if (kind == "causal_mask") return read_causal_mask(field, tensor);
  if (kind == "sequence") return read_sequence(field, tensor);
  return read_values(field, tensor);
}

}  // namespace etsim::workloads
