#include "runtime/execute/launch_follower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "runtime/reference/row_indices.hpp"

namespace etsim::runtime {

LaunchFollower::LaunchFollower(const Run& run, const KernelLaunch& launch, bool is_last_launch)
    : run_(run), launch_(launch), is_last_launch_(is_last_launch) {
  start_part();
}

void LaunchFollower::phases_done(size_t count, uint64_t cycle) {
  if (count == part_ || count == launch_.phases.size()) return;
  if (count != part_ + 1) throw std::logic_error("a phase of the resident kernel went by unseen");
  end_part(cycle, false);
  ++part_;
  start_part();
}

Validation LaunchFollower::launch_ended(const LaunchReport& report) {
  if (report.succeeded()) {
    end_part(report.cycles, is_last_launch_);
  } else if (record_.failure.empty()) {
    const Node& running =
        run_.graph.nodes[(launch_.phases.empty() ? launch_.nodes : launch_.phases[part_].nodes).back()];
    const soc::Finding& finding = report.findings.front();
    const std::optional<std::string> line = launch_.file->elf.source_line(finding.pc);
    record_.failure = fmt::format("node '{}' ({}): {} in kernel {}, hart {}, at {:#x}{}: {}", running.name,
                                  running.op, finding.kind, launch_.file->name, finding.hart, finding.pc,
                                  line ? fmt::format(" ({})", *line) : "", finding.message);
  }
  return record_;
}

void LaunchFollower::start_part() {
  KernelLaunch part{launch_.file, {}, {}, {}, {}};
  if (launch_.phases.empty()) {
    part = launch_;
  } else {
    part.nodes = launch_.phases[part_].nodes;
    part.written = launch_.phases[part_].written;
    std::ranges::copy_if(part.nodes, std::back_inserter(part.rounded),
                         [&](size_t node) { return std::ranges::binary_search(launch_.rounded, node); });
  }
  run_.part_starts(part);
  // The chip cannot be stopped after a wrong result, but nothing that follows one is judged.
  if (!record_.failure.empty()) return;
  for (const size_t node : part.nodes) {
    check_row_indices(run_.graph, run_.graph.nodes[node], run_.memory.host_addresses());
  }
  if (run_.reference != nullptr) run_.reference->expect(part);
}

void LaunchFollower::end_part(uint64_t cycle, bool is_last_of_run) {
  if (!launch_.phases.empty()) {
    const Phase& phase = launch_.phases[part_];
    record_.phases.push_back(
        {{}, run_.graph.nodes[phase.nodes.back()].name, phase.kernels, cycle - part_started_at_});
    part_started_at_ = cycle;
  }
  if (run_.reference == nullptr || !record_.failure.empty()) return;
  Verdict verdict = run_.reference->check(is_last_of_run);
  record_.validated = true;
  record_.failure = std::move(verdict.failure);
  std::ranges::move(verdict.results, std::back_inserter(record_.results));
  record_.checks.resize(verdict.checks.size());
  for (size_t path = 0; path < verdict.checks.size(); ++path) record_.checks[path] += verdict.checks[path];
}

}  // namespace etsim::runtime
