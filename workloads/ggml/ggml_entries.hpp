// Turns ggml's tensors and operations into a trace's entries, and collects what etsim has no kernel for.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/graph/operations.hpp"

namespace etsim::workloads {

struct GgmlLayout {
  uint64_t type = 0;  // ggml's number
  runtime::Shape ne{1, 1, 1, 1};
  runtime::Strides nb{};
};

struct GgmlOperation {
  std::string op;
  runtime::OpParameters words{};
  std::vector<std::string> sources;  // the entries' names
};

class GgmlEntries {
 public:
  // `place` is how a message names the tensor: "node 'Qcur-0'", "line 3".
  boost::json::object tensor(const std::string& name, const GgmlLayout& layout, const std::string& place);
  void add_operation(boost::json::object& entry, const GgmlOperation& operation, const std::string& place);

  // Throws std::invalid_argument with every type, operation and variant met that etsim lacks.
  void refuse_what_is_lacking(const std::string& file) const;

 private:
  void lack(const std::string& what, const std::string& place) { lacking_[what].push_back(place); }

  std::map<std::string, std::vector<std::string>> lacking_;
};

// Seeded contents for a float input, which keep activations near 1.
enum class Role : uint8_t { activations, matrix, factors };
boost::json::object random_fill(Role role, const GgmlLayout& layout);

// The shortest fill that gives exactly these values, in rows of `row_length`.
boost::json::object exact_fill(std::span<const double> values, int64_t row_length);

}  // namespace etsim::workloads
