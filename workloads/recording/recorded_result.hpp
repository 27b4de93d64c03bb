// Sets what a launch has just done against what it did when it was recorded.
#pragma once

#include "runtime/reference/work_check.hpp"
#include "workloads/recording/recording.hpp"

namespace etsim::workloads {

class RecordedResult {
 public:
  // `image` is the memory of the recorded kernel, which is no part of a result.
  RecordedResult(runtime::Device& device, const RecordedLaunch& launch, std::span<const std::byte> contents,
                 soc::AddressRange image);

  // Makes the recorded changes, in place of the launch.
  void apply(bool warms_l3) const;

  // Judges all that the verdict has not, and then replaces the launch's changes by the recorded ones. So each
  // launch starts from the recorded bytes, and errors do not add up.
  void judge(runtime::Changes changes, runtime::WorkVerdict& verdict, double nmse_limit) const;

 private:
  runtime::Device& device_;
  const RecordedLaunch& launch_;
  std::vector<std::pair<uint64_t, std::span<const std::byte>>> changed_;
};

}  // namespace etsim::workloads
