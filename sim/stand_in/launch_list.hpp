// The runtime's profiler, which llama.cpp starts for GGML_ET_PROFILE.
#pragma once

#include <runtime/IProfiler.h>

#include <cstddef>

namespace etsim::sim::stand_in {

class LaunchList final : public rt::IProfiler {
 public:
  void start(std::ostream& output, OutputType type) override;
  void stop() override;

 private:
  std::ostream* output_ = nullptr;
  size_t first_ = 0;
};

}  // namespace etsim::sim::stand_in
