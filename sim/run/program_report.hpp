// What a result says of a program beside its launches, whether it runs now or was recorded.
#pragma once

#include "sim/run/passes.hpp"
#include "sim/run/tokens.hpp"

namespace etsim::sim {

class ProgramReport {
 public:
  explicit ProgramReport(Bench& bench);  // before the bench has a launcher

  void add_to(boost::json::object& fields) const;
  void print() const;

 private:
  bool is_timed() const { return bench_.writer.mode != Mode::untimed; }

  Bench& bench_;
  Passes passes_{bench_};
  Tokens tokens_{bench_.writer.config};
};

// "of 22 launches, 20 against the host's SIMD kernels, 2 unchecked"
std::string describe_evidence(const Totals& all);

}  // namespace etsim::sim
