// The ways to run one shader, and what a caller of the Vulkan path must be able to catch.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace etsim::kernels::vulkan {

// How a row is added up. The numbers are those of shaders/lib/items.glsl.
enum class Reduction : uint32_t {
  serial = 0,    // each invocation has a row of its own
  subgroup = 1,  // a workgroup shares a row: subgroup arithmetic, then one value a subgroup in shared memory
  tree = 2,      // the same by halving in shared memory, which is right only if the width is a power of two
};

struct Variant {
  uint32_t width = 0;  // invocations in a workgroup
  Reduction reduction = Reduction::serial;

  bool operator==(const Variant&) const = default;
};

class NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A single row is more than the device can bind or loop over.
class BeyondLimits : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace etsim::kernels::vulkan
