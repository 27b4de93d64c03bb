// A figure of both sides, as a comparison's JSON has it: `base`, `head`, `change` and `percent`.
#pragma once

#include <boost/json/object.hpp>
#include <cmath>
#include <optional>

namespace etsim::sim {

// A side that lacks the figure is left out, and a NaN is null.
template <class Number>
void add_figure(boost::json::object& fields, std::string_view key, std::optional<Number> base,
                std::optional<Number> head) {
  boost::json::object figure;
  for (const auto& [side, value] : {std::pair{"base", base}, {"head", head}}) {
    if (value) figure[side] = std::isfinite(*value) ? boost::json::value(*value) : boost::json::value();
  }
  if (base && head && std::isfinite(*base) && std::isfinite(*head)) {
    figure["change"] = *head - *base;
    if (*base != 0)
      figure["percent"] = 100.0 * static_cast<double>(*head - *base) / static_cast<double>(*base);
  }
  if (!figure.empty()) fields[key] = std::move(figure);
}

inline boost::json::object change_json(int64_t base, int64_t head) {
  boost::json::object holder;
  add_figure<int64_t>(holder, "figure", base, head);
  return std::move(holder.at("figure").get_object());
}

}  // namespace etsim::sim
