// A list of a trace's entries under construction. Each function adds one and returns its name.
#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace etsim::workloads::models {

using Name = std::string;
using Numbers = std::vector<int64_t>;
using Keys = boost::json::object;

inline constexpr int64_t kFloatBytes = 4;
inline constexpr int64_t kHalfBytes = 2;

Keys random_fill(double deviation, double mean = 0);
Keys sequence_fill(int64_t start, int64_t step = 1);

class Entries {
 public:
  Name input(const Name& name, runtime::Type type, const Numbers& shape, Keys fill);

  // A matrix that multiplies the deviation of its columns by `gain`, whatever their length.
  Name matrix(const Name& name, runtime::Type type, int64_t inputs, int64_t outputs, double gain);

  // Without a shape, the result has the one that the trace format implies.
  Name node(const Name& name, const char* op, const std::vector<Name>& sources, const Numbers& shape = {},
            const Numbers& strides = {});

  // Adds a key to the latest entry.
  void set(const char* key, boost::json::value value);

  // After each layer, `input` names its `output`.
  void repeat(int64_t layers, const Name& input, const Name& output, boost::json::array layer);

  size_t size() const { return entries_.size(); }
  boost::json::array take() { return std::move(entries_); }

 private:
  boost::json::array entries_;
};

}  // namespace etsim::workloads::models
