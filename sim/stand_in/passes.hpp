// A program's launches from one read-back to the next: for llama.cpp, one batch or one token.
#pragma once

#include "sim/run/bench.hpp"

namespace etsim::sim::stand_in {

class Passes {
 public:
  explicit Passes(const Bench& bench) : bench_(bench) {}

  void add_launch();  // once the bench has it
  void add_read_back(uint64_t bytes);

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

}  // namespace etsim::sim::stand_in
