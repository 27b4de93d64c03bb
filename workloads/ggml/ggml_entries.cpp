#include "workloads/ggml/ggml_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "workloads/ggml/ggml_numbers.hpp"

namespace etsim::workloads {
namespace json = boost::json;
namespace {

// The float's shortest decimal, so that 1e-5 is not stored as 9.999999747e-6.
double decimal(float value) { return std::strtod(fmt::format("{}", value).c_str(), nullptr); }

// Returns the variant if it is one that etsim lacks.
std::optional<std::string> add_parameters(json::object& entry, const GgmlOperation& given,
                                          const runtime::Operation& operation) {
  using enum runtime::Parameter::Kind;
  if (operation.mask && given.sources.size() > operation.sources.most) return "with sinks";
  for (const runtime::Parameter& parameter : operation.parameters) {
    const int32_t word = given.words[parameter.word];
    if (parameter.kind == unsupported && (word & INT32_MAX) != 0) return std::string(parameter.key);
    // JSON has no infinity.
    const bool is_unbounded =
        std::isinf(parameter.absent) && parameter.value(given.words) == parameter.absent;
    if (parameter.kind == real && !is_unbounded) entry[parameter.key] = decimal(parameter.value(given.words));
    if (parameter.kind == integer) entry[parameter.key] = word;
    if (parameter.kind == boolean && word != 0) entry[parameter.key] = true;
    for (const auto& [name, number] : parameter.choices) {
      if (number == word) entry[parameter.key] = name;
    }
    if (parameter.kind != choice || entry.contains(parameter.key)) continue;
    return parameter.key == "mode" ? fmt::format("in mode {}", word) : ggml_function_name(given.op, word);
  }
  return std::nullopt;
}

std::optional<int64_t> causal_first_position(std::span<const double> values, int64_t row_length) {
  const int64_t first = std::ranges::count(values.first(row_length), 0) - 1;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != (i % row_length <= first + i / row_length ? 0 : -INFINITY)) return std::nullopt;
  }
  return first >= 0 ? std::optional(first) : std::nullopt;
}

json::value number(double value) {
  if (value == -INFINITY) return "-inf";
  return value == std::trunc(value) && std::abs(value) < 0x1p53
             ? json::value(std::llround(value))
             : json::value(decimal(static_cast<float>(value)));
}

}  // namespace

json::object GgmlEntries::tensor(const std::string& name, const GgmlLayout& layout,
                                 const std::string& place) {
  const std::string type_name = ggml_type_name(layout.type);
  size_t dimensions = layout.ne.size();
  while (dimensions > 1 && layout.ne[dimensions - 1] == 1) --dimensions;
  json::object entry{{"name", name}, {"type", type_name}};
  entry["shape"] = json::array(layout.ne.begin(), layout.ne.begin() + dimensions);
  const std::optional<runtime::Type> type = runtime::find_type(type_name);
  if (!type) lack(fmt::format("tensors of {}", type_name), place);
  if (!type || layout.nb != runtime::contiguous_strides(*type, layout.ne)) {
    entry["strides"] = json::array(layout.nb.begin(), layout.nb.end());
  }
  return entry;
}

void GgmlEntries::add_operation(json::object& entry, const GgmlOperation& operation,
                                const std::string& place) {
  entry["op"] = operation.op;
  entry["sources"] = json::array(operation.sources.begin(), operation.sources.end());
  // A node without elements launches nothing, whatever it is.
  if (std::ranges::count(entry["shape"].as_array(), 0) != 0 && !runtime::is_known_op(operation.op)) return;
  if (!runtime::is_known_op(operation.op)) return lack(operation.op, place);
  if (runtime::is_view_op(operation.op)) return;
  if (const auto variant = add_parameters(entry, operation, *runtime::find_operation(operation.op)))
    lack(operation.op + ' ' + *variant, place);
}

void GgmlEntries::refuse_what_is_lacking(const std::string& file) const {
  if (lacking_.empty()) return;
  std::string message = fmt::format("{}: etsim has no kernels for:", file);
  for (const auto& [what, places] : lacking_) {
    message += fmt::format("\n  {}: {}", what, places.front());
    if (places.size() > 1) message += fmt::format(" and {} more", places.size() - 1);
  }
  throw std::invalid_argument(
      message + "\nA recording of llama.cpp runs any model, on your own kernels: see docs/recordings.md");
}

json::object random_fill(Role role, const GgmlLayout& layout) {
  if (role == Role::factors) return {{"kind", "random"}, {"mean", 1}, {"deviation", 0.1}};
  const auto terms = static_cast<float>(role == Role::matrix ? std::max<int64_t>(layout.ne[0], 1) : 1);
  return {{"kind", "random"}, {"deviation", decimal(1 / std::sqrt(terms))}};
}

json::object exact_fill(std::span<const double> values, int64_t row_length) {
  if (values.empty()) return {{"kind", "scratch"}};
  const double step = values.size() > 1 ? values[1] - values[0] : 0;
  const auto breaks_step = [step](double a, double b) { return b - a != step; };
  if (values[0] == std::trunc(values[0]) && step == std::trunc(step) && std::isfinite(values[0] + step) &&
      std::ranges::adjacent_find(values, breaks_step) == values.end()) {
    return {{"kind", "sequence"}, {"start", number(values[0])}, {"step", number(step)}};
  }
  if (const std::optional<int64_t> first = causal_first_position(values, row_length)) {
    return {{"kind", "causal_mask"}, {"first_position", *first}};
  }
  json::array list;
  for (const double value : values) list.push_back(number(value));
  return {{"kind", "values"}, {"values", std::move(list)}};
}

}  // namespace etsim::workloads
