#include "soc/untimed/run.hpp"

#include <bit>
#include <optional>

#include "soc/untimed/interpreter.hpp"

namespace etsim::soc::untimed {
namespace {

using Shires = std::array<Interpreter*, kMasterShire + 1>;

// Shires take turns, a little each, as their misses would.
void collect_traffic(const Shires& shires, std::vector<uint64_t>& all) {
  constexpr size_t kLinesPerTurn = 256;
  for (size_t first = 0, longest = 1; first < longest; first += kLinesPerTurn) {
    for (const auto& shire : shires) {
      const std::span<const uint64_t> traffic = shire->view().traffic();
      longest = std::max(longest, traffic.size());
      if (first >= traffic.size()) continue;
      const auto turn = traffic.subspan(first, std::min(kLinesPerTurn, traffic.size() - first));
      all.insert(all.end(), turn.begin(), turn.end());
    }
  }
  for (const auto& shire : shires) shire->view().traffic().clear();
}

template <class Visitor>
void for_each_unfinished(const Shires& shires, Visitor&& visit) {
  for (const auto& shire : shires) {
    for (Hart& hart : shire->harts()) {
      if (hart.status != Hart::Status::finished) visit(*shire, hart);
    }
  }
}

// A watched hart is interpreted, so the watch is kept for a short stretch of ever longer ones.
bool loops_for_ever(const Shires& shires, uint64_t round) {
  constexpr uint64_t kFirstRound = 64;
  const uint64_t start = std::bit_floor(round);
  if (round < kFirstRound || (round != start && round != start + std::max<uint64_t>(16, start / 32)))
    return false;
  bool any_spins = false;
  bool any_progress = false;
  for (const auto& shire : shires) {
    for (Hart& hart : shire->harts()) {
      const bool at_rest = hart.status == Hart::Status::finished || hart.status == Hart::Status::waiting;
      any_spins |= !at_rest && hart.loop.spins();
      any_progress |= hart.loop.saw_effect() || !(at_rest || hart.loop.spins());
      round == start ? hart.loop.start() : hart.loop.note_effect();
    }
  }
  return any_spins && !any_progress;
}

}  // namespace

struct Engine::Storage {
  std::array<std::optional<Interpreter>, kMasterShire + 1> interpreters;
};

Engine::Engine() = default;
Engine::~Engine() = default;

LaunchResult Engine::run(const Launch& launch, const isa::Program& program, Translator* translator,
                         const Config& config, const AddressSpace& memory, uint64_t cycles_before_launch,
                         const WarmL3& warm_l3, WorkerPool& workers) {
  if (!storage_) storage_ = std::make_unique<Storage>();
  Shires shires;
  workers.run((uint64_t{1} << shires.size()) - 1,
              [&](unsigned id) {
                shires[id] = &storage_->interpreters[id].emplace(memory, launch, program, translator, id,
                                                                 cycles_before_launch, shires);
              },
              true);

  std::vector<uint64_t> traffic;
  const auto pass_traffic_on = [&] {
    collect_traffic(shires, traffic);
    const size_t l3_lines = (size_t{config.l3.kib} << 10) / kLineBytes * kShires;
    if (launch.trail != nullptr) memory.trail().add_traffic(traffic, 2 * l3_lines);
    if (launch.warms_l3) warm_l3(traffic);
    traffic.clear();
  };
  std::array<bool, kMasterShire + 1> advanced{};
  const WorkerPool::Job run_round = [&](unsigned id) { advanced[id] = shires[id]->run_round(); };
  bool progress = true;
  bool stopped = false;
  bool endless = false;
  bool over_limit = false;
  for (uint64_t round = 1; progress && !stopped && !endless && !over_limit; ++round) {
    workers.run(launch.shire_mask, run_round, true);
    progress = std::ranges::any_of(advanced, std::identity{});
    workers.run(
        launch.shire_mask,
        [&](unsigned id) {
          if (memory.has_strayed_too_far()) return;
          Interpreter& shire = *shires[id];
          progress |= shire.run_alone();
          stopped |= shire.log().stopped();
          if (shire.view().overflows(uint64_t{config.l2.kib} << 11)) shire.view().publish_all();
          for (const Hart& hart : shire.harts()) {
            over_limit |= hart.status != Hart::Status::finished && hart.retired >= launch.max_cycles;
          }
        },
        false);
    stopped |= memory.has_strayed_too_far();
    pass_traffic_on();
    if (launch.poll) launch.poll(0);
    endless = loops_for_ever(shires, round);
  }

  for_each_unfinished(shires, [&](Interpreter& shire, const Hart& hart) {
    OutcomeLog& log = shire.log();
    if (stopped) return log.stopped_by_another(hart.state);
    if (over_limit) return log.out_of_cycles(hart.state, program, launch.max_cycles);
    if (hart.status != Hart::Status::waiting) return log.endless_loop(hart.state, program, hart.loop);
    log.unfinished(hart.state, kDeadlock,
                   describe_wait(hart.state, program.at(hart.state.pc), shire.barriers()));
  });
  for (const auto& shire : shires) {
    if (!memory.has_strayed_too_far()) shire->view().publish_all();
  }
  if (memory.has_strayed_too_far()) {
    Interpreter& first = *shires[std::countr_zero(launch.shire_mask)];
    first.log().strayed_too_far(std::ranges::max_element(first.harts(), {}, &Hart::retired)->state);
  }
  LaunchResult result;
  for (const auto& shire : shires) {
    shire->log().add_to(result);
    for (const Hart& hart : shire->harts()) {
      result.instructions += hart.retired;
      result.most_instructions = std::max(result.most_instructions, hart.retired);
    }
  }
  pass_traffic_on();
  return result;
}

}  // namespace etsim::soc::untimed
