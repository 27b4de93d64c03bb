#include "sim/profile/recorder.hpp"

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>

namespace etsim::sim {

using soc::Cause;

// Shires run on threads of their own, so each has its own tallies until the launch is over.
class Recorder::ShireRecorder final : public soc::ShireObserver {
 public:
  ShireRecorder(unsigned id, const HartChoice& choice, const runtime::LoadedKernel& kernel,
                const soc::Config& config)
      : id_(id),
        config_(config),
        displacement_(kernel.displacement),
        code_(kernel.link_address(kernel.code.begin)),
        most_steps_(kMostSteps / std::max<size_t>(choice.followed.size(), 1)) {
    for (unsigned i = 0; i < soc::kHartsPerShire; ++i) {
      const unsigned hart = id * soc::kHartsPerShire + i;
      harts_[i].profiled = choice.profiles(hart);
      harts_[i].followed = choice.followed.contains(hart);
    }
  }

  // A load's value is there when the next instruction that uses its register issues, and is taken just
  // before.
  void reached(const isa::HartState& hart, const isa::Instruction& in, uint32_t /*cycle*/) override {
    if (const uint64_t awaited = tally(hart.id).awaited; awaited != 0)
      take_results(hart, awaited & registers_of(in));
  }

  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) override {
    add(hart.id, {pc - displacement_, cycle, cycle + 1, Cause::issued});
    HartTally& own = tally(hart.id);
    own.samples.issued(hart, in, pc, cycle);
    if (!own.followed || own.history.cut_short) return;
    own.awaited &= ~registers_of(in);
    if (in.result >= isa::kAnyMaskSlot) return;
    Step& step = own.history.steps.back();
    step.result_slot = in.result;
    step.is_packed = in.has(isa::kPacked) || in.span_bytes == isa::kVectorBytes;
    if (in.result >= isa::kMaskSlots) {
      step.result = hart.m[in.result - isa::kMaskSlots];
      return;
    }
    if (in.has(isa::kWritesFloat)) {
      step.result = own.history.vectors.size();
      own.history.vectors.emplace_back();
    }
    own.producers[in.result] = own.history.steps.size() - 1;
    take_results(hart, uint64_t{1} << in.result);
    if (in.has(isa::kUsesL1)) own.awaited |= uint64_t{1} << in.result;
  }

  void stalled(soc::Site site, Cause cause, uint32_t from, uint32_t until) override {
    add(site.hart, {site.pc - displacement_, from, until, cause});
  }

  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) override {
    tally(hart.id).samples.commanded(hart, csr, value, cycle);
    add(hart.id, Command{isa::find_csr(csr)->name, cycle, value});
  }

  void credits_sent(soc::Site site, unsigned shire, unsigned number, uint32_t minions,
                    uint32_t cycle) override {
    tally(site.hart).samples.sent_credits(shire, number / 2, minions, cycle);
    add(site.hart, Command{"send credits", cycle, minions});
  }

  void bank_used(unsigned place, uint32_t start, uint32_t cycles) override {
    bank_bytes_[place % kBanksPerShire] += soc::kLineBytes;
    banks_.add(place, start, cycles, cycles == config_.l2.read_interval);
  }
  void hart_ended(const isa::HartState& hart, bool /*returned*/) override {
    tally(hart.id).started = true;
    take_results(hart, tally(hart.id).awaited);
  }

  void move_into(Recording& recording, std::vector<SampledHart>& sampled) {
    banks_.move_into(recording.loads, id_, config_);
    for (unsigned i = 0; i < soc::kHartsPerShire; ++i) {
      HartTally& hart = harts_[i];
      if (!hart.started) continue;
      const unsigned number = id_ * soc::kHartsPerShire + i;
      recording.harts[number] = hart.cycles;
      recording.busy_cycles.at(id_) = std::max(recording.busy_cycles.at(id_), hart.cycles.running());
      sampled.push_back({number, hart.cycles[Cause::issued], hart.cycles.running(), std::move(hart.samples)});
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
    HartSamples samples;
    HartHistory history;
    uint64_t awaited = 0;                               // registers that a load may not have filled yet
    std::array<uint32_t, isa::kMaskSlots> producers{};  // their steps
  };

  // The tensor unit waits for all the float registers, and may then write any.
  static uint64_t registers_of(const isa::Instruction& in) {
    const bool computes =
        in.unit == isa::Unit::csr && (in.immediate == isa::kTensorFma || in.immediate == isa::kTensorQuant ||
                                      in.immediate == isa::kTensorReduce);
    return in.registers | (computes ? ~uint64_t{0} << isa::kFloatSlots : 0);
  }

  void take_results(const isa::HartState& hart, uint64_t slots) {
    HartTally& own = tally(hart.id);
    for (; slots != 0; slots &= slots - 1) {
      const unsigned slot = std::countr_zero(slots);
      Step& step = own.history.steps[own.producers[slot]];
      if (slot < isa::kFloatSlots) {
        step.result = hart.x[slot];
      } else {
        std::memcpy(own.history.vectors[step.result].data(), &hart.f[slot - isa::kFloatSlots],
                    isa::kVectorBytes);
      }
    }
  }

  HartTally& tally(unsigned hart) { return harts_[hart % soc::kHartsPerShire]; }

  void add(unsigned number, const Step& step) {
    HartTally& hart = tally(number);
    const uint32_t cycles = step.until - step.from;
    hart.cycles[step.cause] += cycles;
    if (step.cause != Cause::finished) hart.samples.add(step.pc - code_, step.cause, step.until);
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
  const soc::Config config_;
  uint64_t displacement_;
  uint64_t code_;
  size_t most_steps_;
  std::array<HartTally, soc::kHartsPerShire> harts_;
  boost::unordered_flat_map<uint64_t, CauseCycles> instructions_;
  BankLoad banks_;
  std::array<uint64_t, kBanksPerShire> bank_bytes_{};
};

Recorder::Recorder(const HartChoice& choice, const runtime::LoadedKernel& kernel, const soc::Config& config)
    : fabric_(config), code_(kernel.link_address(kernel.code.begin)) {
  for (unsigned id = 0; id < kShiresWithMaster; ++id) {
    shires_.push_back(std::make_unique<ShireRecorder>(id, choice, kernel, config));
  }
}

Recorder::~Recorder() = default;

soc::ShireObserver* Recorder::shire(unsigned id) { return shires_.at(id).get(); }

void Recorder::link_used(unsigned link, unsigned bytes) {
  traffic_.links[link] += bytes;
  fabric_.use_link(link, bytes);
}

void Recorder::dram_used(unsigned channel, bool write, uint32_t cycles) {
  (write ? traffic_.dram_writes : traffic_.dram_reads)[channel] += soc::kLineBytes;
  fabric_.use_dram(channel, write, cycles);
}

Recording Recorder::finish() {
  Recording recording;
  recording.traffic = traffic_;
  recording.loads = fabric_.finish();
  std::vector<SampledHart> sampled;
  for (const auto& shire : shires_) shire->move_into(recording, sampled);
  recording.path = find_critical_path(sampled, recording.loads, code_);
  return recording;
}

}  // namespace etsim::sim
