// Runs jobs on a Vulkan device.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "kernels/vulkan/job.hpp"
#include "kernels/vulkan/limits.hpp"
#include "kernels/vulkan/variant.hpp"

namespace etsim::kernels::vulkan {

struct DeviceOptions {
  bool validation_layers = false;  // any message of theirs is thrown as a std::runtime_error
  bool import_host_memory = true;  // if the device is the CPU
  bool two_dimensional_grid = true;
  uint64_t window_bytes = std::numeric_limits<uint64_t>::max();
};

class Device {
 public:
  explicit Device(const DeviceOptions& options);  // throws NoDevice
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const std::string& name() const;
  const Limits& limits() const;

  // Writes the footprints of the written operands, and no other byte of host memory. Returns the seconds
  // between the device's timestamps, which leave out compilation and copies.
  double run(const Job& job, const Variant& variant);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace etsim::kernels::vulkan
