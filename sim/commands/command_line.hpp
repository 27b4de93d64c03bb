// From the arguments to the command that they name.
#pragma once

namespace etsim::sim {

// Returns the exit status.
int dispatch(int argc, char** argv);

}  // namespace etsim::sim
