// Writes a model's dimensions out as the graph that llama.cpp issues for it. docs/traces.md lists the keys.
#pragma once

#include <boost/json/array.hpp>
#include <cstdint>
#include <optional>

#include "workloads/input/json_input.hpp"

namespace etsim::workloads {

// The entries of a trace's "graph". Throws std::invalid_argument with the file, the key and the cause.
boost::json::array model_graph(const JsonField& model, std::optional<uint32_t> max_layers);

// The tokens that one pass computes, if it is a language model.
std::optional<uint32_t> model_tokens(const JsonField& model);

}  // namespace etsim::workloads
