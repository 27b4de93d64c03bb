// A program's launches from one read-back to the next: for llama.cpp, one batch or one token.
#pragma once

#include "sim/run/bench.hpp"

namespace etsim::sim {

class Passes : public runtime::HostLog {
 public:
  explicit Passes(const Bench& bench) : bench_(bench) {}

  void launched(runtime::Device& device, const runtime::LaunchRequest& request,
                const runtime::LaunchRecord& record, const runtime::Changes& changes) override;
  void read(uint64_t address, std::span<const std::byte> bytes) override;

  boost::json::array to_json() const;
  std::string table() const;

 private:
  struct Pass {
    uint64_t first_launch = 0;
    uint64_t bytes_read_back = 0;
    Totals sum;
  };

  const Bench& bench_;
  std::vector<Pass> passes_;
};

}  // namespace etsim::sim
