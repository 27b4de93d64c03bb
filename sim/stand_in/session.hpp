// The process's one simulated card, and the result that it leaves at exit.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <span>
#include <string>

#include "sim/run/program_report.hpp"
#include "sim/stand_in/host_buffers.hpp"
#include "sim/stand_in/kernel_files.hpp"
#include "sim/stand_in/races.hpp"
#include "sim/stand_in/streams.hpp"
#include "workloads/program/program_follower.hpp"

namespace etsim::sim::stand_in {

class Session {
 public:
  // The first call reads the settings, and ends the program if they are wrong.
  static Session& get();

  // Hold it while using anything else here.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  runtime::Device& device() { return bench_.launcher().device(); }
  KernelFiles& kernel_files() { return kernel_files_; }
  Streams& streams() { return streams_; }
  std::span<const runtime::LaunchRecord> launches() const { return bench_.launches(); }
  bool timed() const { return !options_.untimed(); }

  // Names it, and adds what it does to the card's memory to `uses`.
  const runtime::LaunchRecord& launch(runtime::LaunchRequest request, std::vector<CardUse>& uses);
  void note_firmware_write(soc::AddressRange range) { follower_.note_firmware_write(range); }
  // It has been carried out, and takes so many cycles.
  void queue(const std::shared_ptr<Command>& command, uint64_t cycles, std::span<const CardUse> uses);
  void complete(const Commands& commands, const Call& wait);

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
  void report(Finding finding);
  size_t entries() const { return launches().size() + bench_.findings.size(); }
  void print_summary() const;
  void note_news();
  void save();
  void finish(int status);
  void interrupt(int signal);

  std::recursive_mutex mutex_;
  pid_t process_;
  Options options_;
  Bench bench_;
  std::optional<std::filesystem::path> values_;  // their file in the results' folder
  workloads::ProgramFollower follower_;
  ProgramReport report_{bench_};
  workloads::Recorder* recorder_;
  Streams streams_{bench_.writer.config};
  Races races_{std::bind_front(&Session::report, this)};
  HostBuffers host_buffers_{std::bind_front(&Session::report, this)};
  std::set<std::string> reported_;
  std::map<std::string, size_t> failures_;  // by kernel
  KernelFiles kernel_files_;
  std::optional<std::filesystem::path> collected_;  // its result in the results' folder
  bool has_news_ = false;
  unsigned saves_ = 0;
  size_t entries_when_saved_ = 0;
  std::optional<int> exit_status_;  // once the program is exiting
  std::optional<int> signal_;       // while its result is saved
};

}  // namespace etsim::sim::stand_in
