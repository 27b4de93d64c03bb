#include "sim/profile/recorder.hpp"

#include <algorithm>
#include <unordered_map>

namespace etsim::sim {

using soc::Cause;

// Shires run on threads of their own, so each has its own tallies until the launch is over.
class Recorder::ShireRecorder final : public soc::ShireObserver {
 public:
  ShireRecorder(unsigned id, const HartChoice& choice, uint64_t displacement)
      : id_(id),
        displacement_(displacement),
        most_steps_(kMostSteps / std::max<size_t>(choice.followed.size(), 1)) {
    for (unsigned i = 0; i < soc::kHartsPerShire; ++i) {
      const unsigned hart = id * soc::kHartsPerShire + i;
      harts_[i].profiled = choice.profiles(hart);
      harts_[i].followed = choice.followed.contains(hart);
    }
  }

  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) override {
    Step step{pc - displacement_, cycle, cycle + 1, Cause::issued};
    const bool known_now = in.unit < isa::Unit::load || in.unit == isa::Unit::csr;
    if (known_now && in.has(isa::kUsesIntegerPort) && in.rd != isa::kDiscardedRegister) {
      step.result_register = in.rd;
      step.result = hart.x[in.rd];
    }
    add(hart.id, step);
  }

  void stalled(soc::Site site, Cause cause, uint32_t from, uint32_t until) override {
    add(site.hart, {site.pc - displacement_, from, until, cause});
  }

  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) override {
    add(hart.id, Command{isa::find_csr(csr)->name, cycle, value});
  }

  void credits_sent(soc::Site site, unsigned /*shire*/, unsigned /*number*/, uint32_t minions,
                    uint32_t cycle) override {
    add(site.hart, Command{"send credits", cycle, minions});
  }

  void bank_used(unsigned bank) override { bank_bytes_[bank] += soc::kLineBytes; }
  void hart_ended(const isa::HartState& hart, bool /*returned*/) override { tally(hart.id).started = true; }

  void move_into(Recording& recording) {
    for (unsigned i = 0; i < soc::kHartsPerShire; ++i) {
      HartTally& hart = harts_[i];
      if (!hart.started) continue;
      const unsigned number = id_ * soc::kHartsPerShire + i;
      recording.harts[number] = hart.cycles;
      recording.busy_cycles.at(id_) = std::max(recording.busy_cycles.at(id_), hart.cycles.running());
      if (hart.followed) recording.histories[number] = std::move(hart.history);
    }
    for (const auto& [pc, cycles] : instructions_) recording.instructions[pc] += cycles;
    std::ranges::copy(bank_bytes_, recording.traffic.banks.begin() + id_ * kBanksPerShire);
  }

 private:
  struct HartTally {
    bool profiled = false;
    bool followed = false;
    bool started = false;
    CauseCycles cycles;
    HartHistory history;
  };

  HartTally& tally(unsigned hart) { return harts_[hart % soc::kHartsPerShire]; }

  void add(unsigned number, const Step& step) {
    HartTally& hart = tally(number);
    const uint32_t cycles = step.until - step.from;
    hart.cycles[step.cause] += cycles;
    if (hart.profiled && step.cause != Cause::finished) instructions_[step.pc][step.cause] += cycles;
    if (hart.followed && !hart.history.cut_short) remember(hart.history, step);
  }

  void add(unsigned number, const Command& command) {
    HartTally& hart = tally(number);
    if (hart.followed && !hart.history.cut_short) hart.history.commands.push_back(command);
  }

  // One stall is reported in pieces, which depend on where the windows fell.
  void remember(HartHistory& history, const Step& step) const {
    std::vector<Step>& steps = history.steps;
    const bool goes_on = step.cause != Cause::issued && !steps.empty() && steps.back().cause == step.cause;
    if (goes_on) {
      steps.back().until = step.until;
    } else if (steps.size() < most_steps_) {
      steps.push_back(step);
    } else {
      history.cut_short = true;
    }
  }

  unsigned id_;
  uint64_t displacement_;
  size_t most_steps_;
  std::array<HartTally, soc::kHartsPerShire> harts_;
  std::unordered_map<uint64_t, CauseCycles> instructions_;
  std::array<uint64_t, kBanksPerShire> bank_bytes_{};
};

Recorder::Recorder(const HartChoice& choice, uint64_t displacement) {
  for (unsigned id = 0; id < kShiresWithMaster; ++id) {
    shires_.push_back(std::make_unique<ShireRecorder>(id, choice, displacement));
  }
}

Recorder::~Recorder() = default;

soc::ShireObserver* Recorder::shire(unsigned id) { return shires_.at(id).get(); }

void Recorder::dram_used(unsigned channel, bool write) {
  (write ? traffic_.dram_writes : traffic_.dram_reads)[channel] += soc::kLineBytes;
  dram_lines_.resize(now_ / kDramInterval + 1);
  ++dram_lines_.back();
}

Recording Recorder::finish() {
  Recording recording;
  recording.traffic = traffic_;
  recording.dram_lines = std::move(dram_lines_);
  for (const auto& shire : shires_) shire->move_into(recording);
  return recording;
}

}  // namespace etsim::sim
