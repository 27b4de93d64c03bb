#include "sim/debug/run_control.hpp"

#include <fmt/core.h>

#include "soc/arch/address_space.hpp"

namespace etsim::sim::debug {

class RunControl::Shire final : public soc::ShireObserver {
 public:
  Shire(RunControl& control, unsigned id) : control_(control), id_(id) {}

  void reached(const isa::HartState& hart, const isa::Instruction& in, uint32_t cycle) override {
    control_.reach(hart, in, cycle);
  }
  void issued(const isa::HartState& state, const isa::Instruction& /*in*/, uint64_t /*pc*/,
              uint32_t /*cycle*/) override {
    Hart& hart = control_.harts_[state.id];
    if (++hart.issued >= hart.shown) hart.ahead.reset();
    if (control_.only_ && control_.only_->contains(state.id) && control_.has_returned(state.id))
      control_.stop({state.id});
  }
  void loaded(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy /*copy*/,
              uint32_t /*cycle*/) override {
    control_.access_by_command(site, line, bytes, false);
  }
  void stored(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t /*cycle*/) override {
    control_.memory_->stored(id_, line, bytes, copy);
    control_.access_by_command(site, line, bytes, true);
  }
  void moved(uint64_t line, uint64_t bytes, soc::Copy from, soc::Copy to) override {
    control_.memory_->moved(id_, line, bytes, from, to);
  }

 private:
  RunControl& control_;
  unsigned id_;
};

RunControl::RunControl(Client& client, std::vector<unsigned> harts, std::vector<PlannedStop> planned)
    : client_(client), started_(std::move(harts)), has_findings_(!planned.empty()) {
  for (PlannedStop& stop : planned)
    planned_.emplace(std::pair{stop.hart, stop.instruction}, std::move(stop.message));
  for (unsigned id = 0; id <= soc::kMasterShire; ++id) shires_.push_back(std::make_unique<Shire>(*this, id));
}

RunControl::~RunControl() = default;

soc::ShireObserver* RunControl::shire(unsigned id) { return shires_.at(id).get(); }

void RunControl::started(const soc::ChipView& chip) {
  chip_ = &chip;
  memory_.emplace(chip);
  stop({started_.front()});
}

void RunControl::window_ended(uint32_t cycle) {
  constexpr uint64_t kWindowsBetweenLooks = 256;
  cycle_ = cycle;
  if (++windows_ % kWindowsBetweenLooks != 0 || !client_.is_interrupted()) return;
  const auto running = std::ranges::find_if(started_, [&](unsigned hart) { return !has_returned(hart); });
  stop({only_                       ? *only_->begin()
        : running != started_.end() ? *running
                                    : started_.front(),
        Signal::interrupt});
}

void RunControl::stopped(const soc::LaunchResult& result) {
  is_over_ = true;
  for (const soc::Finding& finding : result.findings) {
    // A hart goes on for a few cycles after a bad access.
    const auto failed = std::ranges::find(result.failed_harts, finding.hart, &soc::FailedHart::hart);
    if (failed != result.failed_harts.end() && failed->way != soc::FailedHart::hung) {
      HartPicture& then = harts_[finding.hart].ahead.emplace(*chip_, *memory_, finding.hart);
      then.state.pc = failed->pc;
      std::ranges::copy(failed->x, then.state.x.begin());
    }
    const Signal signal = finding.kind == "bad-address"           ? Signal::segmentation
                          : finding.kind == "illegal-instruction" ? Signal::illegal
                                                                  : Signal::abort;
    stop({finding.hart, signal, fmt::format("{}: hart {}: {}", finding.kind, finding.hart, finding.message)});
  }
  client_.ended(has_findings_ || !result.succeeded());
}

HartPicture RunControl::picture(unsigned hart) const {
  return harts_[hart].ahead.value_or(HartPicture(*chip_, *memory_, hart));
}

void RunControl::stop(const Stop& stop) {
  Hart& hart = harts_[stop.hart];
  if (!hart.ahead) hart.shown = hart.issued;
  client_.serve(stop);
}

void RunControl::reach(const isa::HartState& state, const isa::Instruction& in, uint32_t cycle) {
  Hart& hart = harts_[state.id];
  cycle_ = cycle;
  while (auto planned = planned_.extract({state.id, hart.issued})) {
    hart.ahead.reset();
    stop({state.id, Signal::abort, planned.mapped()});
  }
  const auto is_heard = [&] { return !hart.ahead && (!only_ || only_->contains(state.id)); };
  if (is_heard() &&
      (hart.issued >= hart.step_to || (hart.shown != hart.issued && breakpoints.contains(state.pc))))
    stop({state.id});
  if (const std::optional<Stop> hit = is_heard() ? watch(state.id, in) : std::nullopt) stop(*hit);
}

// On RISC-V, GDB expects to hear of a watchpoint before the access.
std::optional<Stop> RunControl::watch(unsigned id, const isa::Instruction& in) {
  Hart& hart = harts_[id];
  if (watchpoints.empty() || !in.has(isa::kUsesL1) || hart.watched == hart.position()) return std::nullopt;
  for (const isa::Target& target : picture(id).targets(in)) {
    if (const auto hit =
            watchpoint_on(id, target.address, isa::bytes_touched(in, target), in.memory.direction)) {
      hart.watched = hart.position();
      return Stop{id, Signal::trap, "", hit};
    }
  }
  return std::nullopt;
}

void RunControl::access_by_command(soc::Site site, uint64_t line, uint64_t bytes, bool writes) {
  if (watchpoints.empty() || (only_ && !only_->contains(site.hart))) return;
  const auto hit =
      watchpoint_on(site.hart, line, bytes, writes ? isa::Direction::store : isa::Direction::load);
  if (!hit || instruction_at(site.hart, site.pc).has(isa::kUsesL1)) return;
  stop({site.hart, Signal::trap, fmt::format("The tensor command at {:#x} has touched it.", site.pc), hit});
}

std::optional<Watchpoint> RunControl::watchpoint_on(unsigned hart, uint64_t address, uint64_t bytes,
                                                    isa::Direction direction) const {
  const unsigned shire = hart / soc::kHartsPerShire;
  for (const Watchpoint& watched : watchpoints) {
    if (direction == (watched.kind == Watchpoint::write ? isa::Direction::load : isa::Direction::store) &&
        watched.kind != Watchpoint::access)
      continue;
    for (uint64_t rest = bytes; rest != 0; rest &= rest - 1) {
      const uint64_t offset =
          soc::canonical(address + std::countr_zero(rest), shire) - soc::canonical(watched.address, shire);
      if (offset < watched.size) return Watchpoint{watched.kind, watched.address + offset, 1};
    }
  }
  return std::nullopt;
}

const isa::Instruction& RunControl::instruction_at(unsigned hart, uint64_t pc) {
  const auto [entry, is_new] = decoded_.try_emplace(pc);
  if (!is_new) return entry->second;
  const std::vector<std::byte> bytes = picture(hart).read(pc, 4);
  if (bytes.size() == 4) entry->second = isa::decode(isa::read_unsigned(bytes.data(), 4));
  return entry->second;
}

std::optional<Stop> RunControl::resume(const Resumption& resumption) {
  constexpr uint64_t kMostAhead = 4;  // its loads are guesses at what the chip will find
  only_ = resumption.only;
  for (const unsigned id : started_)
    harts_[id].step_to = resumption.steps.contains(id) ? harts_[id].position() + 1 : kNone;
  if (is_over_ || resumption.steps.size() != 1 || only_ != resumption.steps) return std::nullopt;
  const unsigned id = *only_->begin();
  if (has_returned(id)) return Stop{id};
  Hart& hart = harts_[id];
  HartPicture next = picture(id);
  const isa::Instruction& in = instruction_at(id, next.state.pc);
  if (std::optional<Stop> hit = watch(id, in)) return hit;
  if (hart.position() >= hart.issued + kMostAhead || !next.step(in)) return std::nullopt;
  hart.shown = hart.position() + 1;
  hart.ahead = std::move(next);
  return Stop{id};
}

}  // namespace etsim::sim::debug
