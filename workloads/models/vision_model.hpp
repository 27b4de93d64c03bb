// The layers of a SigLIP vision tower, between the patch embedding and the final norm.
#pragma once

#include <boost/json/array.hpp>

#include "workloads/input/json_input.hpp"

namespace etsim::workloads::models {

boost::json::array vision_graph(const JsonField& model);

}  // namespace etsim::workloads::models
