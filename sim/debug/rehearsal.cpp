#include "sim/debug/rehearsal.hpp"

#include "runtime/os/child_jobs.hpp"
#include "runtime/os/packing.hpp"
#include "sim/check/checker.hpp"

namespace etsim::sim::debug {
namespace {

struct Mistake {
  PlannedStop stop{};
  uint64_t pc = 0;
  uint32_t cycle = 0;
};

void serialize(auto& archive, Mistake& mistake) {
  archive(mistake.stop.hart, mistake.stop.instruction, mistake.stop.message, mistake.pc, mistake.cycle);
}

// An access takes effect after its instruction has issued. This finds which of the hart's that was.
class Numbering final : public soc::LaunchObserver, soc::ShireObserver {
 public:
  explicit Numbering(std::vector<Mistake>& mistakes) : mistakes_(mistakes) {}

  soc::ShireObserver* shire(unsigned /*id*/) override { return this; }
  void issued(const isa::HartState& hart, const isa::Instruction& /*in*/, uint64_t pc,
              uint32_t cycle) override {
    for (Mistake& mistake : mistakes_) {
      if (mistake.stop.hart == hart.id && mistake.pc == pc && cycle <= mistake.cycle)
        mistake.stop.instruction = issued_[hart.id];
    }
    ++issued_[hart.id];
  }

 private:
  std::vector<Mistake>& mistakes_;
  std::vector<uint64_t> issued_ = std::vector<uint64_t>(soc::kHartIds);
};

std::vector<Mistake> in_a_copy(const std::function<std::vector<Mistake>()>& job) {
  runtime::JobOutcome outcome = runtime::run_child_jobs(
      1, 1, [&](size_t) { return runtime::pack(job()); }, [](size_t) {})[0];
  if (!outcome.succeeded)
    throw std::runtime_error("the launch could not be checked for GDB: " + outcome.text);
  std::vector<Mistake> mistakes;
  runtime::unpack(std::move(outcome.text), mistakes);
  return mistakes;
}

std::vector<Mistake> check_launch(const runtime::WatchedLaunch& launch) {
  check::ScratchpadHistory scratchpads;
  check::LaunchCheck checked(launch, scratchpads);
  launch.rehearse(&checked);
  const check::HazardList hazards = checked.finish();
  const check::MemoryLayout layout(launch);
  const runtime::CodeMap code(launch.elf);
  std::vector<Mistake> mistakes;
  for (const auto& [key, entry] : hazards.entries()) {
    const check::Hazard& hazard = entry.hazard;
    if (is_note(hazard.kind)) continue;
    mistakes.push_back({{hazard.site.hart, 0, describe(finding_of(entry, launch, layout, code))},
                        hazard.site.pc,
                        hazard.cycle});
  }
  return mistakes;
}

}  // namespace

std::vector<PlannedStop> plan_stops(const runtime::WatchedLaunch& launch) {
  std::vector<Mistake> mistakes = in_a_copy([&] { return check_launch(launch); });
  if (mistakes.empty()) return {};
  mistakes = in_a_copy([&] {
    Numbering numbering(mistakes);
    launch.rehearse(&numbering);
    return mistakes;
  });
  std::vector<PlannedStop> stops(mistakes.size());
  std::ranges::transform(mistakes, stops.begin(), &Mistake::stop);
  return stops;
}

}  // namespace etsim::sim::debug
