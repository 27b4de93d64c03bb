// `--dump`: buffers and tensors as the kernels left them, right or wrong.
#pragma once

#include "runtime/os/output_file.hpp"
#include "sim/instrument/instrument.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

// The two sides of NAME=VALUE. Throws std::invalid_argument with the flag if either is empty.
std::pair<std::string, std::string> split_assignment(std::string_view flag, const std::string& text);

class Dumps final : public Instrument {
 public:
  Dumps(const Options& options, const std::filesystem::path& input);

  void require_among(const std::vector<std::string_view>& names) const;

  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& /*launch*/) override { return nullptr; }
  bool needs_work() const override { return true; }
  std::optional<std::string> settings() const override { return ""; }
  std::string take_notes() override { return ""; }
  void recall(std::string /*notes*/) override {}
  void launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) override;
  void write_files() const override;

 private:
  struct Dump {
    std::string name;
    runtime::OutputFile file;
    std::optional<std::string> contents = {};
  };

  std::vector<Dump> dumps_;
};

}  // namespace etsim::sim
