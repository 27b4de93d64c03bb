#include "sim/stand_in/ledger.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "sim/options/configuration.hpp"
#include "sim/result/findings.hpp"
#include "sim/result/result_file.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim::stand_in {
namespace json = boost::json;

std::string Ledger::launch_name(std::string_view kernel, size_t index) {
  return fmt::format("{}#{}", kernel, index);
}

void Ledger::add_launch(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) {
  if (passes_.empty() || passes_.back().bytes_read_back != 0) passes_.push_back({launches_.size(), 0, 0, {}});
  ++passes_.back().launches;
  passes_.back().cost.add(report);
  total_.add(report);
  counters_ += report.counters;
  LaunchCost cost;
  cost.add(report);
  launches_.push_back({launch.kernel_name, cost, cost.joules(report.counters, config_, energy_)});

  for (soc::Finding finding : report.findings) {
    finding.pc = launch.kernel.link_address(finding.pc);
    fmt::print(stderr, "etsim: launch {}: {}\n", launch.name, describe(finding, launch.elf));
    json::object fields = sim::to_json(finding, launch.elf);
    fields.insert({{"launch", launch.name}, {"kernel", launch.kernel_name}});
    findings_.push_back(std::move(fields));
  }
}

void Ledger::add_refusal(std::string_view kind, const std::string& message) {
  json::object finding{{"kind", kind}, {"message", message}};
  if (!findings_.empty() && findings_.back() == finding) return;
  fmt::print(stderr, "etsim: {}\n", message);
  findings_.push_back(std::move(finding));
}

void Ledger::add_read_back(uint64_t bytes) {
  if (!passes_.empty()) passes_.back().bytes_read_back += bytes;
}

void Ledger::add_missing_waits(size_t copies) {
  const std::string missing = "waitForEvent or waitForStream after memcpyDeviceToHost";
  const std::string message = fmt::format(
      "the program never waited for {} of its copies from the card, so their bytes never arrived; missing: "
      "{}",
      copies, missing);
  fmt::print(stderr, "etsim: missing-wait: {}\n", message);
  missing_wait_ = {{"kind", "missing-wait"}, {"message", message}, {"missing", missing}};
}

void Ledger::add_cost(json::object& fields, const LaunchCost& cost) const {
  if (timed_) add_cycles(fields, cost);
  fields["instructions"] = cost.instructions;
}

json::object Ledger::to_json(std::string_view program) const {
  json::object fields{{"trace", program},
                      {"layers", 0},
                      {"layers_in_trace", 0},
                      {"mode", mode_name(timed_ ? Mode::timed : Mode::untimed)},
                      {"kernels", "program"}};
  fields["optimisations"] = json::array();
  add_cost(fields, total_);
  fields["timed_instructions"] = timed_ ? total_.instructions : 0;
  if (timed_) fields["estimated_joules"] = total_.joules(counters_, config_, energy_);
  // Only the program knows the right results, so a run here can fail but not pass.
  fields["validation"] = {{"reference", "none"},
                          {"launches", 0},
                          {"passed", findings_.empty() ? json::value() : json::value(false)}};
  fields["findings"] = findings_;
  if (missing_wait_) fields["findings"].as_array().push_back(*missing_wait_);

  json::array passes;
  for (const Pass& pass : passes_) {
    json::object entry{{"first_launch", pass.first_launch},
                       {"launches", pass.launches},
                       {"bytes_read_back", pass.bytes_read_back}};
    add_cost(entry, pass.cost);
    passes.push_back(std::move(entry));
  }
  fields["passes"] = std::move(passes);

  json::array launches;
  for (const Launch& launch : launches_) {
    json::object entry{
        {"name", launch_name(launch.kernel, launches.size())}, {"kernel", launch.kernel}, {"timed", timed_}};
    add_cost(entry, launch.cost);
    if (timed_) entry["estimated_joules"] = launch.joules;
    launches.push_back(std::move(entry));
  }
  fields["launches"] = std::move(launches);
  if (timed_) fields["counters"] = sim::to_json(counters_);
  return fields;
}

std::string Ledger::pass_table() const {
  constexpr size_t kMostShown = 10;
  TextTable table(
      {{"pass"}, {"launches"}, {"kernel cycles"}, {"launch cycles"}, {"simulated time"}, {"passes/s"}});
  for (size_t i = passes_.size() - std::min(passes_.size(), kMostShown); i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const double seconds = seconds_of(pass.cost.cycles(), config_);
    table.add({fmt::format("{} of {}", i + 1, passes_.size()), grouped(pass.launches),
               grouped(pass.cost.kernel_cycles), grouped(pass.cost.launch_cycles), with_prefix(seconds, "s"),
               fmt::format("{:.2f}", 1 / seconds)});
  }
  return table.text();
}

std::string Ledger::summary() const {
  const std::string cycles = timed_ ? grouped(total_.cycles()) + " simulated cycles" : "untimed";
  std::string text = fmt::format(
      "etsim: {} launch{}, {} instructions, {}. Any times that the program gave are the host's.\n",
      grouped(launches_.size()), launches_.size() == 1 ? "" : "es", grouped(total_.instructions), cycles);
  text += describe_changes(config_);
  if (timed_) text += pass_table();
  if (has_findings())
    text += fmt::format("Failed:        findings from launches and calls: {}\n",
                        findings_.size() + (missing_wait_ ? 1 : 0));
  return text;
}

}  // namespace etsim::sim::stand_in
