// The files that show followed harts over time. Each is bounded, and stops when it is full.
#pragma once

#include <memory>
#include <string>

#include "sim/profile/observed_launch.hpp"
#include "soc/config.hpp"

namespace etsim::sim {

class HistoryWriter {
 public:
  virtual ~HistoryWriter() = default;

  virtual void add(const ObservedLaunch& launch) = 0;
  virtual std::string text() const = 0;

  // Some of the history is missing from the text.
  bool cut_short() const { return cut_short_; }

 protected:
  bool cut_short_ = false;
};

std::unique_ptr<HistoryWriter> make_instruction_log(unsigned hart);
std::unique_ptr<HistoryWriter> make_timeline(const soc::Config& config);
std::unique_ptr<HistoryWriter> make_waveform(unsigned minion, const soc::Config& config);

}  // namespace etsim::sim
