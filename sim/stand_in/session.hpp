// The process's one simulated card, and the result that it leaves at exit.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <span>
#include <string>

#include "runtime/device.hpp"
#include "sim/instrument.hpp"
#include "sim/result_file.hpp"
#include "sim/stand_in/kernel_files.hpp"
#include "sim/stand_in/ledger.hpp"

namespace etsim::sim::stand_in {

class Session {
 public:
  // The first call reads the settings, and ends the program if they are wrong.
  static Session& get();

  // Hold it while using anything else here.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  runtime::Device& device() { return device_; }
  KernelFiles& kernel_files() { return kernel_files_; }
  const Ledger& ledger() const { return ledger_; }
  bool timed() const { return !options_.untimed; }

  runtime::LaunchReport launch(const runtime::ElfFile& elf, const runtime::LoadedKernel& kernel,
                               std::span<const std::byte> arguments, uint32_t shires);
  void read_back(uint64_t address, std::span<std::byte> destination);

  // Each records a finding and throws rt::Exception. llama.cpp catches most of those, and carries on.
  [[noreturn]] void refuse(std::string_view call, std::string_view cause);
  [[noreturn]] void refuse_outside_subset(std::string_view call);

  // Writes the result if there is news.
  void save();

 private:
  Session();

  [[noreturn]] void fail(std::string_view kind, const std::string& message);
  void finish();

  std::recursive_mutex mutex_;
  pid_t process_;
  SimulationOptions options_;
  soc::Config config_;
  ResultFile file_;
  Instruments instruments_;
  runtime::Device device_;
  KernelFiles kernel_files_;
  Ledger ledger_;
  bool has_news_ = false;
  bool finished_ = false;
};

}  // namespace etsim::sim::stand_in
