// One pass of a decoder with an F16 cache, from the embeddings to the last token's logits.
#pragma once

#include <boost/json/array.hpp>
#include <cstdint>

#include "workloads/models/decoder.hpp"

namespace etsim::workloads::models {

boost::json::array language_graph(const JsonField& model, Family family, std::optional<uint32_t> max_layers);

}  // namespace etsim::workloads::models
