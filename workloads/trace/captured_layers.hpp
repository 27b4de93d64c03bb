// The layers of a captured trace, which has them written out under llama.cpp's names.
#pragma once

#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

// Counts them, and leaves out those before the last until `max_layers` remain. The last stays, since it picks
// the tokens whose logits are asked for. A trace with other names is left as it is.
void shorten_capture(Trace& trace, std::optional<uint32_t> max_layers);

}  // namespace etsim::workloads
