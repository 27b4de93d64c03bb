#include "runtime/execute/launch_follower.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "runtime/code_map.hpp"
#include "runtime/reference/row_indices.hpp"
#include "runtime/reference/step.hpp"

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
    const CodeMap code(launch_.file->elf);
    std::vector<std::string> parts;
    for (const soc::Finding& finding : report.findings) {
      const CodePlace& place = code.at(finding.pc);
      parts.push_back(fmt::format(
          "{} in kernel {}, hart {}, at {:#x}{}: {}", finding.kind, launch_.file->name, finding.hart,
          finding.pc, place.line != 0 ? fmt::format(" ({})", place.lines()) : "", finding.message));
    }
    record_.failure = at_node(running, fmt::format("{}", fmt::join(parts, "\n    ")));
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
  record_.wrong_address = verdict.wrong_address;
  std::ranges::move(verdict.results, std::back_inserter(record_.results));
  record_.checks.resize(verdict.checks.size());
  for (size_t path = 0; path < verdict.checks.size(); ++path) record_.checks[path] += verdict.checks[path];
}

}  // namespace etsim::runtime
