// The process's one simulated card, and the result that it leaves at exit.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <span>
#include <string>

#include "sim/stand_in/kernel_files.hpp"
#include "sim/stand_in/passes.hpp"
#include "sim/stand_in/read_backs.hpp"

namespace etsim::sim::stand_in {

class Session {
 public:
  // The first call reads the settings, and ends the program if they are wrong.
  static Session& get();

  // Hold it while using anything else here.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  runtime::Device& device() { return bench_.launcher().device(); }
  KernelFiles& kernel_files() { return kernel_files_; }
  ReadBacks& read_backs() { return read_backs_; }
  std::span<const runtime::LaunchRecord> launches() const { return bench_.launches(); }
  bool timed() const { return !options_.untimed; }

  const runtime::LaunchRecord& launch(runtime::LaunchRequest request);  // names it
  void read_back(rt::EventId event, uint64_t address, std::span<std::byte> destination);

  // Each records a finding and throws rt::Exception. llama.cpp catches most of those, and carries on.
  [[noreturn]] void refuse(std::string_view call, std::string_view cause);
  [[noreturn]] void refuse_outside_subset(std::string_view call);

  // In case the program never exits. It skips some calls, so that many of them cost no more than the
  // launches.
  void save_early();

  // Saves the result for the last time. Returns what takes the place of an exit status of 0.
  int final_status();

 private:
  Session();

  [[noreturn]] void fail(std::string_view kind, const std::string& message);
  size_t entries() const { return launches().size() + bench_.findings.size(); }
  void print_summary() const;
  void note_news();
  void save();
  void finish(int status);

  std::recursive_mutex mutex_;
  pid_t process_;
  Options options_;
  Bench bench_;
  Passes passes_{bench_};
  KernelFiles kernel_files_;
  ReadBacks read_backs_;
  std::optional<std::filesystem::path> collected_;  // its result in the results' folder
  bool has_news_ = false;
  unsigned saves_ = 0;
  size_t entries_when_saved_ = 0;
  std::optional<int> exit_status_;  // once the program is exiting
};

}  // namespace etsim::sim::stand_in
