#include "sim/run/bench.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "sim/check/checker.hpp"
#include "sim/debug/debugger.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/user_output.hpp"
#include "sim/profile/instruments.hpp"
#include "sim/result/build_info.hpp"
#include "sim/result/known_errors.hpp"
#include "sim/result/prints.hpp"
#include "sim/result/sampling.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {

Bench::Bench(const Options& options, const std::filesystem::path& input, const std::filesystem::path& data)
    : writer{configure(options), EnergyModel(data / "probes"),
             options.untimed()         ? Mode::untimed
             : options.mode == "timed" ? Mode::timed
                                       : Mode::sampled},
      file(options, input),
      options_(options) {
  if (options.check) instruments_.add(std::make_unique<check::Checker>());
  if (auto profiler = make_profiler(options, input, writer.config, [this] { return launches(); }))
    instruments_.add(std::move(profiler));
  if (options.gdb_port) instruments_.add(debug::make_debugger(options));
  if (!options.dumps.empty()) {
    auto dumps = std::make_unique<Dumps>(options, input);
    dumps_ = dumps.get();
    instruments_.add(std::move(dumps));
  }
  if (writer.mode == Mode::sampled && !options.no_cache) open_cache();
  if (options.share &&
      (std::sscanf(options.share->c_str(), "%4u/%4u", &sampling_.share, &sampling_.shares) != 2 ||
       sampling_.share >= sampling_.shares))
    throw std::invalid_argument("--share is for the tasks of an array that --slurm has submitted");
}

void Bench::open_cache() {
  constexpr uint64_t kUsualMegabytes = 2048;
  const char* const limit = std::getenv("ETSIM_CACHE_MB");
  const std::optional<uint64_t> megabytes =
      limit != nullptr && *limit != '\0' ? parse_unsigned(limit) : kUsualMegabytes;
  if (!megabytes || *megabytes > UINT32_MAX)
    throw std::invalid_argument(fmt::format("ETSIM_CACHE_MB takes a number, not '{}'", printable(limit)));
  const auto warn = [](const std::string& cause) {
    fmt::print(stderr, "etsim: launches are not cached: {}\n", printable(cause));
  };
  const std::optional<std::filesystem::path> folder = cache_folder(options_.cache);
  if (!folder) return warn("neither HOME nor ETSIM_CACHE is set");
  if (*megabytes == 0) return;
  sampling_.cache = &cache_.emplace(*folder / "launches", *megabytes << 20, warn);
  sampling_.simulator = runtime::Facts(kBuildInfo.simulator_sha256, kBuildInfo.launcher_sha256,
                                       boost::json::serialize(to_json(writer.config)))
                            .digest();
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
    device_ = std::make_unique<runtime::Device>(writer.config, options_.gdb_port ? 1 : options_.threads, log);
    launcher_ = std::make_unique<runtime::Launcher>(
        *device_, runtime::LauncherOptions{writer.mode, options_.max_cycles, &instruments_, log, sampling_});
  }
  return *launcher_;
}

std::span<const runtime::LaunchRecord> Bench::launches() const {
  return launcher_ != nullptr ? launcher_->records() : std::span<const runtime::LaunchRecord>();
}

std::vector<std::string> Bench::prints() const {
  return has_own_host_ ? std::vector<std::string>() : printed_lines(launches());
}

void Bench::print_instruments() const {
  print_causes();
  for (const std::string& line : prints()) fmt::print("Printed:       {}\n", line);
  if (writer.mode == Mode::sampled) {
    fmt::print("Sampled:       {}\n", Sampling(launches()).describe());
    if (const auto cached = std::ranges::count(launches(), false, &runtime::LaunchRecord::simulated))
      fmt::print("Cache:         {} of {} launches were not simulated again\n", cached, launches().size());
  }
  for (const KnownError& error : known_errors(launches(), writer.config))
    fmt::print("Accuracy:      {}\n", printable(error.message));
  if (!options_.check) {
    fmt::print("Coherence:     not checked; {}\n",
               options_.untimed() ? "an untimed run has no caches, so it hides a missing flush or evict"
                                  : "that takes --check, or ETSIM_CHECK=1 for a program");
  }
  instruments_.print();
}

boost::json::object Bench::result(boost::json::object fields) const {
  writer.add_launches(fields, launches(), findings);
  fields["coherence"] = "not checked";
  if (std::vector<std::string> lines = prints(); !lines.empty()) {
    constexpr size_t kMostLines = 10'000;
    if (lines.size() > kMostLines) {
      lines[kMostLines] = fmt::format("(and {} more lines)", lines.size() - kMostLines);
      lines.resize(kMostLines + 1);
    }
    fields["printed"] = boost::json::array(lines.begin(), lines.end());
  }
  if (!launches().empty()) instruments_.add_to(fields);
  return fields;
}

void Bench::save(std::string_view format, const boost::json::object& result) const {
  file.write(format, writer.config, result);
  instruments_.write_files();
}

void Bench::require_dumped_among(const std::vector<std::string_view>& names) const {
  if (dumps_ != nullptr) dumps_->require_among(names);
}

bool Bench::passed() const {
  return findings.empty() && std::ranges::all_of(launches(), &runtime::LaunchRecord::passed) &&
         !instruments_.found_errors();
}

}  // namespace etsim::sim
