#include "sim/result/result_file.hpp"

#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "sim/options/configuration.hpp"
#include "sim/options/user_output.hpp"
#include "sim/result/provenance.hpp"
#include "sim/text/printable.hpp"
#include "soc/cards.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

// Boost.JSON writes everything on one line. Here the outer levels get a line for each entry, so that
// results can be read and diffed.
std::string laid_out(const json::value& value, size_t depth, size_t levels) {
  if (value.is_double()) {
    return std::isfinite(value.get_double()) ? fmt::format("{}", value.get_double()) : "null";
  }
  if (value.is_string()) return json::serialize(json::string_view(valid_utf8(value.get_string())));
  if (!value.is_structured()) return json::serialize(value);

  std::vector<std::string> entries;
  if (value.is_array()) {
    for (const json::value& element : value.get_array())
      entries.push_back(laid_out(element, depth + 1, levels));
  } else {
    for (const auto& [key, member] : value.get_object()) {
      entries.push_back(json::serialize(key) + ": " + laid_out(member, depth + 1, levels));
    }
  }
  const std::string_view brackets = value.is_array() ? "[]" : "{}";
  if (depth >= levels || entries.empty()) {
    return fmt::format("{}{}{}", brackets[0], fmt::join(entries, ", "), brackets[1]);
  }
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  return fmt::format("{0}{1}  {2}{1}{3}", brackets[0], indent, fmt::join(entries, "," + indent + "  "),
                     brackets[1]);
}

}  // namespace

ResultFile::ResultFile(const Options& options, const fs::path& input) {
  if (options.json) file_ = user_output(*options.json, {input, options.config.value_or("")});
}

void ResultFile::write(std::string_view format, const soc::Config& config, const json::object& fields) const {
  if (!file_) return;
  json::object result{{"format", format}, {"version", kResultVersion}, {"etsim", ETSIM_VERSION}};
  result.insert(fields.begin(), fields.end());
  const soc::KnownCard* const card = soc::card_of(config);
  result["card"] = card != nullptr ? card->name : "custom";
  result["config"] = to_json(config);
  result["provenance"] = provenance(config);
  file_->write(json_text(result));
}

void ResultFile::remove() const {
  if (file_) file_->remove();
}

std::string json_text(const json::value& value, size_t levels) { return laid_out(value, 0, levels) + '\n'; }

json::object to_json(const soc::Counters& counters) {
  json::object values;
  for (size_t i = 0; i < soc::kCounterNames.size(); ++i)
    values[soc::kCounterNames[i].name] = counters.values[i];
  return values;
}

}  // namespace etsim::sim
