// The parts of a result's page that say what to change. Each is empty for a result without them.
#pragma once

#include "sim/report/html.hpp"
#include "sim/result/result.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::sim {

Html advice_list(const workloads::JsonField& root);
Html launch_rows(const Result& result);
Html source_listing(const Result& result);
Html load_maps(const workloads::JsonField& root);

}  // namespace etsim::sim
