#include "workloads/program/values.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

namespace etsim::workloads {
namespace json = boost::json;

size_t ValueWriter::add(const Value& value) {
  json::object fields{{"kind", static_cast<int>(value.kind)},
                      {"name", value.name},
                      {"identity", value.identity},
                      {"type", value.type},
                      {"row_length", value.row_length},
                      {"launch", value.launch},
                      {"error", std::min(1.0, value.error)},
                      {"ends_chain", value.ends_chain},
                      {"contents", file_.add_contents(value.contents)},
                      {"sha256", value.sha256}};
  if (value.inputs) fields["inputs"] = json::array(value.inputs->begin(), value.inputs->end());
  file_.add_event(fields);
  return count_++;
}

void Values::append(const std::filesystem::path& path, size_t first_launch) {
  const Entries entries(path, files.emplace_back(path).bytes());
  sha256 += entries.sha256 + ' ';
  const size_t first = list.size();
  for (const std::string_view event : entries.events) {
    const json::object fields = json::parse(event).as_object();
    const auto text = [&](const char* key) { return std::string(fields.at(key).as_string()); };
    const auto number = [&](const char* key) { return fields.at(key).to_number<size_t>(); };
    Value& value = list.emplace_back(Value{static_cast<Value::Kind>(number("kind")),
                                           text("name"),
                                           text("identity"),
                                           text("type"),
                                           number("row_length"),
                                           first_launch + number("launch"),
                                           {},
                                           fields.at("error").to_number<double>(),
                                           fields.at("ends_chain").as_bool(),
                                           entries.contents.at(number("contents")),
                                           text("sha256")});
    if (!fields.contains("inputs")) continue;
    value.inputs.emplace();
    for (const json::value& input : fields.at("inputs").as_array())
      value.inputs->push_back(first + input.to_number<size_t>());
  }
}

}  // namespace etsim::workloads
