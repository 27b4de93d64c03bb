// "Who stored this?" A launch with a wrong result is taken back, and timed again with an eye on that element.
#pragma once

#include "runtime/launch/launch_request.hpp"

namespace etsim::runtime {

// Adds the answer to the record's failure, and leaves memory as it is.
void find_last_store(Device& device, const LaunchRequest& request, LaunchOptions options, Changes changes,
                     LaunchRecord& record);

}  // namespace etsim::runtime
