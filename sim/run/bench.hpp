// All that a front end needs around its launches: the chip, the instruments, the launcher and the result.
#pragma once

#include "sim/instrument/instrument.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/result/result_file.hpp"
#include "sim/result/result_writer.hpp"
#include "sim/run/dumps.hpp"
#include "sim/run/host_logs.hpp"
#include "workloads/recording/recorder.hpp"

namespace etsim::sim {

class Bench {
 public:
  // Throws std::invalid_argument now, before a long run, for a bad option. No output may replace `input`.
  Bench(const Options& options, const std::filesystem::path& input,
        const std::filesystem::path& data = data_folder());

  // Both before the first call of `launcher`. The second gives null unless the options ask for a recording.
  void add_log(runtime::HostLog& log) { logs_.members.push_back(&log); }
  workloads::Recorder* start_recording(const workloads::Recorder::Subject& subject,
                                       const std::filesystem::path& input);

  // Also before it: for a run in which the host can compute each launch's inputs.
  void make_launches_independent() { sampling_.independent = true; }
  // For a program, which passes pointers of its own, and gets what its kernels print.
  void serve_a_program() { sampling_.has_host_pointers = has_own_host_ = true; }

  // Throws std::invalid_argument if --dump names something else.
  void require_dumped_among(const std::vector<std::string_view>& names) const;

  // The first call makes the chip, which takes much memory.
  runtime::Launcher& launcher();
  std::span<const runtime::LaunchRecord> launches() const;

  void print_causes() const { instruments_.print_causes(); }
  void print_instruments() const;
  // The front end's own fields, then those of the launches and the instruments.
  boost::json::object result(boost::json::object fields) const;
  void save(std::string_view format, const boost::json::object& result) const;
  bool passed() const;

  ResultWriter writer;
  const ResultFile file;
  std::vector<Finding> findings;  // that belong to no launch

 private:
  void open_cache();
  std::vector<std::string> prints() const;

  const Options& options_;
  bool has_own_host_ = false;
  Instruments instruments_;
  const Dumps* dumps_ = nullptr;
  HostLogs logs_;
  std::optional<runtime::EntryCache> cache_;
  runtime::SamplingOptions sampling_;
  std::unique_ptr<workloads::Recorder> recorder_;
  std::unique_ptr<runtime::Device> device_;
  std::unique_ptr<runtime::Launcher> launcher_;
};

}  // namespace etsim::sim
