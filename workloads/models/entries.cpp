#include "workloads/models/entries.hpp"

#include <cmath>

namespace etsim::workloads::models {

using boost::json::array;

Keys random_fill(double deviation, double mean) {
  return {{"kind", "random"}, {"mean", mean}, {"deviation", deviation}};
}

Keys sequence_fill(int64_t start, int64_t step) {
  return {{"kind", "sequence"}, {"start", start}, {"step", step}};
}

Name Entries::input(const Name& name, runtime::Type type, const Numbers& shape, Keys fill) {
  entries_.emplace_back(Keys{});
  set("name", name.c_str());
  set("type", boost::json::string(runtime::type_name(type)));
  set("shape", array(shape.begin(), shape.end()));
  set("fill", std::move(fill));
  return name;
}

Name Entries::matrix(const Name& name, runtime::Type type, int64_t inputs, int64_t outputs, double gain) {
  return input(name, type, {inputs, outputs}, random_fill(gain / std::sqrt(inputs)));
}

Name Entries::node(const Name& name, const char* op, const std::vector<Name>& sources, const Numbers& shape,
                   const Numbers& strides) {
  entries_.emplace_back(Keys{});
  set("name", name.c_str());
  set("op", op);
  array names;
  for (const Name& source : sources) names.emplace_back(source.c_str());
  set("sources", std::move(names));
  if (!shape.empty()) set("shape", array(shape.begin(), shape.end()));
  if (!strides.empty()) set("strides", array(strides.begin(), strides.end()));
  return name;
}

void Entries::set(const char* key, boost::json::value value) {
  entries_.back().as_object()[key] = std::move(value);
}

void Entries::repeat(int64_t layers, const Name& input, const Name& output, array layer) {
  entries_.emplace_back(Keys{});
  set("repeat", layers);
  set("input", input.c_str());
  set("output", output.c_str());
  set("graph", std::move(layer));
}

}  // namespace etsim::workloads::models
