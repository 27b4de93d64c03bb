// One pass of a decoder with an F16 cache, from the embeddings to the last token's logits.
#pragma once

#include <boost/json/array.hpp>
#include <cstdint>

#include "workloads/input/json_input.hpp"

namespace etsim::workloads::models {

// Qwen3 normalises each head of the queries and keys, and rotates halves instead of neighbours.
enum class Family : uint8_t { llama, qwen3 };

boost::json::array language_graph(const JsonField& model, Family family);

}  // namespace etsim::workloads::models
