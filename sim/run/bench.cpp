#include "sim/run/bench.hpp"

#include <fmt/core.h>

#include "sim/check/checker.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/user_output.hpp"
#include "sim/profile/instruments.hpp"
#include "sim/result/known_errors.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {

Bench::Bench(const Options& options, const std::filesystem::path& input, const std::filesystem::path& data)
    : writer{configure(options), EnergyModel(data / "probes"),
             options.untimed  ? Mode::untimed
             : options.sample ? Mode::sampled
                              : Mode::timed},
      file(options, input),
      options_(options) {
  if (options.check) instruments_.add(std::make_unique<check::Checker>());
  if (auto profiler = make_profiler(options, input, writer.config)) instruments_.add(std::move(profiler));
}

workloads::Recorder* Bench::start_recording(const workloads::Recorder::Subject& subject,
                                            const std::filesystem::path& input) {
  if (!options_.record) return nullptr;
  std::vector<std::filesystem::path> in_use{input};
  for (const auto& other :
       {options_.json, options_.config, options_.callgrind, options_.log, options_.timeline, options_.vcd})
    in_use.emplace_back(other.value_or(""));
  recorder_ = std::make_unique<workloads::Recorder>(
      user_output(*options_.record, in_use, InputKind::recording).path(), subject);
  add_log(*recorder_);
  return recorder_.get();
}

runtime::Launcher& Bench::launcher() {
  if (launcher_ == nullptr) {
    runtime::HostLog* const log = logs_.members.empty() ? nullptr : &logs_;
    device_ = std::make_unique<runtime::Device>(writer.config, options_.threads, log);
    launcher_ = std::make_unique<runtime::Launcher>(
        *device_, runtime::LauncherOptions{writer.mode, options_.max_cycles, &instruments_, log});
  }
  return *launcher_;
}

std::span<const runtime::LaunchRecord> Bench::launches() const {
  return launcher_ != nullptr ? launcher_->records() : std::span<const runtime::LaunchRecord>();
}

void Bench::print_instruments() const {
  for (const KnownError& error : known_errors(launches(), writer.config))
    fmt::print("Accuracy:      {}\n", printable(error.message));
  if (!options_.check) {
    fmt::print("Coherence:     not checked; {}\n",
               options_.untimed ? "an untimed run has no caches, so it hides a missing flush or evict"
                                : "that takes --check, or ETSIM_CHECK=1 for a program");
  }
  instruments_.print();
}

boost::json::object Bench::result(boost::json::object fields) const {
  writer.add_launches(fields, launches(), findings);
  fields["coherence"] = "not checked";
  if (!launches().empty()) instruments_.add_to(fields);
  return fields;
}

void Bench::save(std::string_view format, const boost::json::object& result) const {
  file.write(format, writer.config, result);
  instruments_.write_files();
}

bool Bench::passed() const {
  return findings.empty() && std::ranges::all_of(launches(), &runtime::LaunchRecord::passed) &&
         !instruments_.found_errors();
}

}  // namespace etsim::sim
