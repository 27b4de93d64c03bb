#include "soc/machine.hpp"

#include <fmt/format.h>

namespace etsim::soc {
namespace {

constexpr uint64_t kAllStops = (uint64_t{1} << Mesh::kStops) - 1;
constexpr Cycle kFirstLoopCheck = 20'000;

Cycle longest_window(const Config& config, Cycle mesh_trip) {
  const Config::Neighbourhood& near = config.neighbourhood;
  const Cycle lead = Shire::cache_lead(config);
  const Cycle to_minion = std::min({config.l2.read_buffer_cycles + near.response_cycles,
                                    config.l2.hit_cycles + near.response_cycles, near.register_cycles});
  return std::min({config.chip.window_cycles, lead + to_minion, mesh_trip, near.message_cycles,
                   near.neighbour_message_cycles, kRequestLead + config.memory.flat_cycles});
}

}  // namespace

Machine::Machine(const Config& config, const AddressSpace& memory, MemoryPort& dram, WorkerPool& workers)
    : config_(config),
      memory_(memory),
      workers_(workers),
      mesh_(config, dram),
      window_(longest_window(config, mesh_.shortest_trip())),
      run_shire_([this](unsigned shire) { shires_[shire]->run(now_, now_ + window_, windows_); }) {
  workers_.run(
      kAllStops, [&](unsigned id) { shires_[id] = std::make_unique<Shire>(config, memory, id); }, true);
}

void Machine::begin(const Launch& launch, const isa::Program& program, uint64_t cycles_before_launch) {
  is_repeat_ = launch.repeats_with.has_value();
  if (launch.may_be_repeated) save_l3(l3_before_);
  if (is_repeat_) {
    save_l3(l3_after_);
    restore_l3(l3_before_);
  }
  const Ideal ideal = launch.repeats_with.value_or(Ideal::nothing);
  // With flat memory every shire reaches every byte, so they have to go one after the other.
  shires_are_apart_ =
      config_.memory.model == kChipMemory && ideal != Ideal::memory && ideal != Ideal::atomics;
  observer_ = launch.observer;
  poll_ = launch.poll;
  for (const auto& shire : shires_) {
    shire->context().dram_accesses = &mesh_.dram_accesses();
    shire->context().observer = observer_ != nullptr ? observer_->shire(shire->context().id) : nullptr;
  }
  workers_.run(
      kAllStops, [&](unsigned id) { shires_[id]->begin_launch(launch, program, cycles_before_launch); },
      std::popcount(launch.shire_mask) > 1);
  for (unsigned id = 0; id < Mesh::kStops; ++id) {
    mesh_.stop(id) = {&shires_[id]->outbox(), &shires_[id]->inbox()};
    next_times_[id] = shires_[id]->next_time();
  }
  mesh_.reset(observer_, ideal);
  now_ = windows_ = 0;
  limit_ = launch.max_cycles;
  next_loop_check_ = kFirstLoopCheck;
  ending_ = Ending::quiet;
  if (observer_ != nullptr) observer_->started(*this);
}

void Machine::save_l3(L3& l3) const {
  for (unsigned id = 0; id < kShires; ++id) {
    const std::span<const std::byte> state = shires_[id]->home().tags().state();
    l3[id].assign(state.begin(), state.end());
  }
}

void Machine::restore_l3(const L3& l3) {
  for (unsigned id = 0; id < kShires; ++id) shires_[id]->home().tags().restore(l3[id]);
}

Minion& Machine::minion_of(unsigned hart) const {
  return shires_[hart / kHartsPerShire]->minion(hart % kHartsPerShire / kHartsPerMinion);
}

const isa::HartState& Machine::state(unsigned hart) const { return minion_of(hart).harts()[hart % 2].state; }

bool Machine::is_running(unsigned hart) const { return minion_of(hart).harts()[hart % 2].running; }

std::vector<OpenAccess> Machine::open_accesses(unsigned hart) const {
  return minion_of(hart).open_accesses(hart % 2);
}

std::optional<HeldLine> Machine::in_l1(unsigned hart, uint64_t line) const {
  Minion& minion = minion_of(hart);
  const unsigned index = minion.cache().index_of(hart % 2, line);
  const L1Cache::Set& set = minion.cache().set(index);
  const unsigned way = std::countr_zero(set.way_holding(line));
  if (way >= kWays || minion.is_filling(index, way)) return std::nullopt;
  return HeldLine{&minion.cache().data(index, way), isa::bit(set.dirty, way)};
}

std::optional<HeldLine> Machine::in_l2(unsigned shire, uint64_t line) const {
  return shires_[shire]->l2().held(line);
}

const Line* Machine::at_home(unsigned shire, uint64_t line) const {
  return memory_.is_memory(line, shire) ? &memory_.line_unnoted(canonical(line, shire)) : nullptr;
}

void Machine::warm_l3(std::span<const uint64_t> traffic) {
  constexpr size_t kLookahead = 16;
  for (size_t i = 0; i < traffic.size(); ++i) {
    if (i + kLookahead < traffic.size())
      home_of(traffic[i + kLookahead]).prefetch_tags(traffic[i + kLookahead]);
    home_of(traffic[i]).note_use(line_of(traffic[i]), (traffic[i] & 1) != 0);
  }
}

// It saves each hart's registers on stacks in DRAM, and then evicts the L2.
void Machine::note_firmware(const Launch& launch) {
  for (unsigned hart = 0; hart < kHartIds; ++hart) {
    if (!is_launched(launch.shire_mask, ~0U, hart)) continue;
    for (uint64_t depth = 1; depth <= config_.host.firmware_lines; ++depth) {
      const uint64_t line = kFirmwareStackTop - hart * kStackBytes - depth * kLineBytes;
      home_of(line).note_use(line, true);
    }
  }
  for (unsigned id = 0; id < kShires && launch.firmware.evicts_l3; ++id) {
    if (isa::bit(launch.shire_mask, id)) shires_[id]->home().forget_lines();
  }
}

Cycle Machine::due_time(unsigned shire) const {
  const Cycle arrival = mesh_.stop(shire).first_arrival;
  return std::min(next_times_[shire], arrival == kNever ? kNever : arrival - Shire::cache_lead(config_));
}

Cycle Machine::step() {
  constexpr int kShiresWorthSharing = 4;
  uint64_t due = 0;
  for (unsigned id = 0; id < Mesh::kStops; ++id) due |= uint64_t{due_time(id) < now_ + window_} << id;
  workers_.run(due, run_shire_, shires_are_apart_ && std::popcount(due) >= kShiresWorthSharing);
  for (uint64_t rest = due; rest != 0; rest &= rest - 1) {
    const unsigned id = std::countr_zero(rest);
    next_times_[id] = shires_[id]->next_time();
    mesh_.stop(id).first_arrival = kNever;
    if (shires_[id]->context().log.stopped()) ending_ = Ending::fault;
  }
  const Cycle lead = Shire::cache_lead(config_);
  mesh_.carry(due, now_ + lead, now_ + window_ + lead);
  ++windows_;
  if (observer_ != nullptr) observer_->window_ended(now_ + window_);
  if (poll_) poll_(now_ + window_);
  if (memory_.has_strayed_too_far()) stop_straying();

  Cycle next = mesh_.next_time();
  if (next != kNever) next -= lead;
  for (unsigned id = 0; id < Mesh::kStops; ++id) next = std::min(next, due_time(id));
  require_not_past(next, now_ + window_);
  if (next == kNever || ending_ == Ending::fault) return kNever;
  now_ = next;
  if (now_ >= next_loop_check_ && loops_for_ever()) ending_ = Ending::endless_loop;
  if (now_ >= limit_ && any_hart_running()) ending_ = Ending::cycle_limit;
  return ending_ == Ending::quiet ? now_ : kNever;
}

void Machine::stop_straying() {
  for (const auto& shire : shires_) {
    shire->for_each_minion([&](Minion& minion) {
      if (std::exchange(ending_, Ending::fault) != Ending::fault)
        shire->context().log.strayed_too_far(minion.harts().front().state);
    });
  }
}

bool Machine::any_hart_running() const {
  bool running = false;
  for (const auto& shire : shires_) {
    shire->for_each_minion(
        [&](Minion& minion) { running |= std::ranges::any_of(minion.harts(), &Hart::running); });
  }
  return running;
}

// Judges the interval that ends now, and starts a longer one.
bool Machine::loops_for_ever() {
  bool any_spins = false;
  bool any_progress = false;
  for (const auto& shire : shires_) {
    shire->for_each_minion([&](Minion& minion) {
      for (Hart& hart : minion.harts()) {
        const bool at_rest = !hart.running || (hart.blocked == Hart::Blocked::on_csr &&
                                               hart.resume_at == kNever && hart.drained_at < now_ / 2);
        any_spins |= hart.running && hart.loop.spins();
        any_progress |= hart.loop.saw_effect() || !(at_rest || hart.loop.spins());
      }
    });
  }
  if (any_spins && !any_progress) return true;
  for (const auto& shire : shires_) {
    shire->for_each_minion([](Minion& minion) {
      for (Hart& hart : minion.harts()) hart.loop.start();
    });
  }
  next_loop_check_ = std::min<uint64_t>(uint64_t{now_} * 3 / 2, kNever);
  return false;
}

void Machine::report_unfinished(Shire& shire) const {
  OutcomeLog& log = shire.context().log;
  const isa::Program& program = *shire.context().program;
  shire.for_each_minion([&](Minion& minion) {
    for (const Hart& hart : minion.harts()) {
      if (!hart.running) {
        if (ending_ == Ending::quiet && hart.state.thread() == 0 && !minion.tensor_unit_idle()) {
          log.unfinished(hart.state, kDeadlock, "returned with a tensor operation whose partner never comes");
        }
      } else if (ending_ == Ending::fault) {
        log.stopped_by_another(hart.state);
      } else if (ending_ == Ending::cycle_limit) {
        log.out_of_cycles(hart.state, program, limit_);
      } else if (ending_ == Ending::endless_loop && hart.loop.spins()) {
        log.endless_loop(hart.state, program, hart.loop);
      } else {
        log.unfinished(hart.state, kDeadlock,
                       describe_wait(hart.state, *hart.next, shire.context().barriers));
      }
    }
  });
}

LaunchResult Machine::finish() {
  LaunchResult result;
  for (const auto& shire : shires_) {
    report_unfinished(*shire);
    shire->add_to(result);
    result.cycles = std::max<uint64_t>(result.cycles, shire->context().last_return);
  }
  if (observer_ != nullptr) observer_->stopped(result);
  for (const auto& shire : shires_) {
    shire->evict_caches([&](uint64_t line, const Line& data, Copy::Place place, uint64_t bytes) {
      memory_.use_line(
          line, [&](Line& home) { shire->context().move(line, bytes, data, place, home, Copy::home); });
      if (!in_scratchpad(line)) home_of(line).note_use(line, true);
    });
  }
  if (is_repeat_) restore_l3(l3_after_);
  result.counters += mesh_.counters();
  if (any_hart_running()) result.cycles = now_ + window_;
  for (const auto& shire : shires_) {
    ShireContext& context = shire->context();
    if (context.observer == nullptr) continue;
    shire->for_each_minion([&](Minion& minion) { minion.end_observation(result.cycles); });
    context.observer->barriers_ended(context.barriers.counts);
  }
  return result;
}

}  // namespace etsim::soc
