// The parts of a trace's entries that do not refer to other entries.
#pragma once

#include "runtime/graph/operations.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/fill.hpp"

namespace etsim::workloads {

// Applies the entry's "type", "shape" and "strides" to `tensor`, which comes with their defaults.
void read_layout(const JsonField& entry, runtime::Tensor& tensor);

// Refuses keys that are neither among `keys` nor parameters of the operation, which may be null.
runtime::OpParameters read_parameters(const JsonField& entry, const runtime::Operation* operation,
                                      int64_t row_length, std::vector<std::string_view> keys);

Fill read_fill(const JsonField& field, const runtime::Tensor& tensor);

}  // namespace etsim::workloads
