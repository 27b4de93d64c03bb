#include "workloads/ggml/ggml_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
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

// Each adds the parameters to the entry, and returns the variant if it is one that etsim lacks.
using Variant = std::optional<std::string>;

double real(const GgmlOperation& operation, size_t word) {
  return decimal(std::bit_cast<float>(operation.words[word]));
}

Variant add_rope(json::object& entry, const GgmlOperation& rope) {
  const int32_t mode = rope.words[2];
  entry.insert({{"n_dims", rope.words[1]},
                {"mode", mode == 0 ? "normal" : "neox"},
                {"freq_base", real(rope, 5)},
                {"freq_scale", real(rope, 6)},
                {"attn_factor", real(rope, 8)},
                {"n_ctx_orig", rope.words[4]},
                {"beta_fast", real(rope, 9)},
                {"beta_slow", real(rope, 10)}});
  if (mode != 0 && mode != 2) return fmt::format("in mode {}", mode);
  if (real(rope, 7) != 0) return "with YaRN";
  return rope.words[15] != 0 ? Variant("from an offset in the row") : std::nullopt;
}

Variant add_attention(json::object& entry, const GgmlOperation& operation, size_t sources_before_sinks) {
  entry["scale"] = real(operation, 0);
  if (operation.sources.size() > sources_before_sinks) return "with sinks";
  if (real(operation, 1) != 0) return "with ALiBi";
  return real(operation, 2) != 0 ? Variant("with a soft cap") : std::nullopt;
}

Variant add_function(json::object& entry, const GgmlOperation& operation) {
  const std::string function = ggml_function_name(operation.op, operation.words[0]);
  const bool is_gelu = function == "GELU" || function == "GEGLU";
  entry[operation.op == "GLU" ? "activation" : "function"] = is_gelu ? "gelu" : "silu";
  if (operation.op == "GLU" && operation.words[1] != 0) entry["swapped"] = true;
  return is_gelu || function == "SILU" || function == "SWIGLU" ? std::nullopt : Variant(function);
}

Variant add_parameters(json::object& entry, const GgmlOperation& operation) {
  const std::string& op = operation.op;
  if (op == "ROPE") return add_rope(entry, operation);
  if (op == "SOFT_MAX") return add_attention(entry, operation, 2);
  if (op == "FLASH_ATTN_EXT") return add_attention(entry, operation, 4);
  if (op == "GLU" || op == "UNARY") return add_function(entry, operation);
  if (op == "RMS_NORM" || op == "NORM") entry["eps"] = real(operation, 0);
  if (op == "CONCAT") entry["dimension"] = operation.words[0];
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
  if (const Variant variant = add_parameters(entry, operation)) lack(operation.op + ' ' + *variant, place);
}

void GgmlEntries::refuse_what_is_lacking(const std::string& file) const {
  if (lacking_.empty()) return;
  std::string message = fmt::format("{}: etsim has no kernels for:", file);
  for (const auto& [what, places] : lacking_) {
    message += fmt::format("\n  {}: {}", what, places.front());
    if (places.size() > 1) message += fmt::format(" and {} more", places.size() - 1);
  }
  throw std::invalid_argument(message);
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
