// Checks a program's launch against the host's kernels, as far as those know its operations.
#pragma once

#include "runtime/launch/changes.hpp"
#include "runtime/launch/launch_record.hpp"

namespace etsim::runtime {

struct WorkVerdict : Validation {
  std::vector<const Operand*> unjudged;  // of the lasting results. With any, it does not count as validated
};

// After the launch. The host starts from the bytes that the kernel found, and leaves memory as it is.
WorkVerdict check_work(Device& device, const Work& work, const Changes& changes);

}  // namespace etsim::runtime
