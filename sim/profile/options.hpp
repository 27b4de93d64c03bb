// What the command line can say about profiles.
#pragma once

namespace etsim::sim {

struct ProfileOptions {};

}  // namespace etsim::sim
