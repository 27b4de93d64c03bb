#include "sim/profile/instruments.hpp"

#include <fmt/format.h>

#include <bit>
#include <boost/json/value.hpp>
#include <cereal/types/utility.hpp>
#include <stdexcept>

#include "runtime/os/packing.hpp"
#include "sim/options/user_output.hpp"
#include "sim/profile/advice.hpp"
#include "sim/profile/history_writer.hpp"

namespace etsim::sim {

void serialize(auto& archive, CauseCycles& cycles) { archive(cycles.values); }

void serialize(auto& archive, Load& load) {
  archive(load.banks, load.links, load.channels, load.dram_lines, load.dram_read_cycles,
          load.mesh_wait_cycles);
}

// Without the histories.
void serialize(auto& archive, Recording& recording) {
  Traffic& traffic = recording.traffic;
  archive(recording.harts, recording.instructions, recording.busy_cycles, recording.loads,
          recording.path.cycles, recording.path.idle_cycles, recording.ideal_cycles, traffic.banks,
          traffic.links, traffic.dram_reads, traffic.dram_writes);
}

namespace {

unsigned first_hart(const runtime::WatchedLaunch& launch) {
  unsigned hart = 0;
  while (hart < soc::kHartIds && !soc::is_launched(launch.shire_mask, launch.minion_mask, hart)) ++hart;
  return hart;
}

void require_started(unsigned hart, const runtime::WatchedLaunch& launch) {
  const unsigned shire = hart / soc::kHartsPerShire;
  const unsigned minion = hart % soc::kHartsPerShire / soc::kHartsPerMinion;
  if (soc::is_launched(launch.shire_mask, launch.minion_mask, hart)) return;
  throw std::invalid_argument(fmt::format(
      "--harts: hart {} is on shire {}, minion {}, which the launch does not start", hart, shire, minion));
}

// One recording of each launch feeds the profile and all the files.
class Profiler final : public Instrument {
 public:
  Profiler(const Options& options, const std::filesystem::path& input, const soc::Config& config,
           Records records)
      : options_(options), records_(std::move(records)) {
    profile_.config = config;
    profile_.choice.profiled.insert(options_.harts.begin(), options_.harts.end());
    std::vector<std::filesystem::path> in_use{input, options.json.value_or(""), options.config.value_or("")};
    const auto open = [&](const std::optional<std::string>& path) -> std::optional<runtime::OutputFile> {
      if (!path) return std::nullopt;
      runtime::OutputFile file = user_output(*path, in_use);
      in_use.push_back(file.path());
      return file;
    };
    callgrind_ = open(options_.callgrind);
    log_ = open(options_.log);
    timeline_ = open(options_.timeline);
    vcd_ = open(options_.vcd);
  }

  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& launch) override {
    if (!launch.timed) return nullptr;
    for (const unsigned hart : options_.harts) require_started(hart, launch);
    if (histories_.empty())
      start_following(options_.harts.empty() ? std::vector{first_hart(launch)} : options_.harts);
    recorder_ = std::make_unique<Recorder>(profile_.choice, launch.kernel, profile_.config);
    return recorder_.get();
  }

  std::optional<std::string> settings() const override {
    if (log_ || timeline_ || vcd_) return std::nullopt;
    return fmt::format("profile {} {}", wants_repeats(), fmt::join(options_.harts, ","));
  }

  bool wants_repeats() const override { return options_.profile && !options_.no_what_if; }

  void reconsider(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report,
                  const runtime::Repeat& repeat) override {
    // With --timed, the first of several like launches speaks for the rest.
    const auto [known, is_new] = ideals_.try_emplace({launch.kernel.entry, report.instructions});
    Recording& recording = finished();
    if (is_new || options_.mode != "timed")
      known->second = {report.cycles, try_ideals(recording.path, report, profile_.config, repeat)};
    for (const auto& [limiter, cycles] : known->second.second)
      recording.ideal_cycles[limiter] = cycles * report.cycles / known->second.first;
  }

  std::string take_notes() override { return runtime::pack(finished()); }
  void recall(std::string notes) override { runtime::unpack(std::move(notes), recording_); }

  void launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) override {
    if (!launch.timed) {
      profile_.untimed_launches += launch.continues ? 0 : 1;
      return;
    }
    std::shared_ptr<const runtime::CodeMap>& code = code_maps_[launch.elf.name()];
    if (code == nullptr) code = std::make_shared<runtime::CodeMap>(launch.elf);
    const uint64_t cost = launch.continues ? 0 : report.launch_cycles;
    const ObservedLaunch observed{.name = std::string(launch.name),
                                  .code = code,
                                  .start = elapsed_ + cost,
                                  .cycles = report.cycles,
                                  .launch_cycles = cost,
                                  .counters = report.counters,
                                  .recording = std::exchange(finished(), {})};
    elapsed_ = observed.start + observed.cycles;
    profile_.add(observed, launch.continues);
    for (const History& history : histories_) history.writer->add(observed);
  }

  void print() const override {
    if (options_.profile) fmt::print("{}{}", to_text(profile_), to_text(guidance()));
  }

  void add_to(boost::json::object& result) const override {
    if (!options_.profile) return;
    result["profile"] = to_json(profile_);
    add_guidance(result, guidance(), profile_);
  }

  void write_files() const override {
    if (callgrind_) callgrind_->write(to_callgrind(profile_));
    for (const auto& [file, writer] : histories_) {
      file.write(writer->text());
      if (writer->cut_short()) {
        fmt::print(stderr, "etsim: {} is cut short at its limit of size\n", file.path().string());
      }
    }
  }

 private:
  struct History {
    runtime::OutputFile file;
    std::unique_ptr<HistoryWriter> writer;
  };

  // Only exec has an ELF as its input, and its cycles leave the launch out.
  Guidance guidance() const { return {profile_, records_(), options_.input.empty()}; }

  Recording& finished() {
    if (recorder_ != nullptr) recording_ = std::exchange(recorder_, nullptr)->finish();
    return recording_;
  }

  void start_following(const std::vector<unsigned>& harts) {
    std::set<unsigned>& followed = profile_.choice.followed;
    const unsigned first = harts.front();
    if (log_) {
      followed.insert(first);
      histories_.push_back({*log_, make_instruction_log(first)});
    }
    if (vcd_) {
      followed.insert({first, first ^ 1});
      histories_.push_back({*vcd_, make_waveform(first / soc::kHartsPerMinion, profile_.config)});
    }
    if (timeline_) {
      for (const unsigned hart : harts) followed.insert({hart, hart ^ 1});
      histories_.push_back({*timeline_, make_timeline(profile_.config)});
    }
  }

  const Options& options_;
  Records records_;
  std::map<std::pair<uint64_t, uint64_t>, std::pair<uint64_t, std::map<Limiter, uint64_t>>> ideals_;
  std::optional<runtime::OutputFile> callgrind_;
  std::optional<runtime::OutputFile> log_;
  std::optional<runtime::OutputFile> timeline_;
  std::optional<runtime::OutputFile> vcd_;
  std::vector<History> histories_;
  std::map<std::string, std::shared_ptr<const runtime::CodeMap>> code_maps_;
  std::unique_ptr<Recorder> recorder_;
  Recording recording_;  // of the launch that is ending
  Profile profile_;
  uint64_t elapsed_ = 0;
};

}  // namespace

std::unique_ptr<Instrument> make_profiler(const Options& options, const std::filesystem::path& input,
                                          const soc::Config& config, Records records) {
  if (options.profile || options.callgrind || options.log || options.timeline || options.vcd)
    return std::make_unique<Profiler>(options, input, config, std::move(records));
  if (options.harts.empty()) return nullptr;
  throw std::invalid_argument("--harts needs --profile, --callgrind, --log, --timeline or --vcd");
}

}  // namespace etsim::sim
