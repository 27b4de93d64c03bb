// A run's result for scripts. docs/cli.md lists the fields.
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "sim/findings.hpp"
#include "sim/result_file.hpp"
#include "sim/run_result.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

std::string_view mode_name(Mode mode) {
  if (mode == Mode::timed) return "timed";
  return mode == Mode::sampled ? "sampled" : "untimed";
}

void add_cycles(json::object& fields, const RunResult& result, const Totals& sum) {
  if (result.mode == Mode::untimed) return;
  fields["cycles"] = sum.cycles();
  fields["kernel_cycles"] = sum.kernel_cycles;
  fields["launch_cycles"] = sum.launch_cycles;
  fields["estimated_joules"] = result.energy(sum).joules();
}

json::object launch_json(const RunResult& result, const runtime::LaunchRecord& record) {
  json::object fields{{"name", record.name}, {"kernel", record.kernel}, {"timed", record.timed}};
  add_cycles(fields, result, Totals{} += record);
  fields["instructions"] = record.device.instructions;
  if (record.validated) fields.insert({{"error", record.error}, {"host_seconds", record.host_seconds}});
  if (!record.fallback.empty()) fields["fallback"] = record.fallback;
  return fields;
}

json::array findings_json(const RunResult& result) {
  const runtime::LaunchRecord& last = result.launches.back();
  std::vector<json::object> findings;
  findings.reserve(last.device.findings.size());
  for (const soc::Finding& finding : last.device.findings) findings.push_back(to_json(finding, nullptr));
  if (findings.empty() && !last.passed())
    findings.push_back({{"kind", "wrong-result"}, {"message", last.failure}});
  for (json::object& finding : findings) finding.insert({{"launch", last.name}, {"kernel", last.kernel}});
  json::array list(findings.begin(), findings.end());
  return list;
}

json::object validation_json(const RunResult& result, const Totals& all) {
  json::object fields{{"reference", result.reference ? "simd" : "none"},
                      {"launches", all.validated_launches}};
  // What was not checked has neither passed nor failed.
  fields["passed"] = result.reference || !result.passed() ? json::value(result.passed()) : json::value();
  if (all.validated_launches > 0) fields["worst_error"] = all.worst_error;
  return fields;
}

}  // namespace

json::object to_json(const RunResult& result) {
  const Totals all = result.totals();
  const std::vector<std::string_view> enabled = result.enabled_optimisations();
  json::object fields{{"trace", result.trace.name},     {"seed", result.trace.seed},
                      {"layers", result.trace.layers},  {"layers_in_trace", result.trace.layers_in_file},
                      {"mode", mode_name(result.mode)}, {"kernels", result.kernel_set}};
  fields["optimisations"] = json::array(enabled.begin(), enabled.end());
  add_cycles(fields, result, all);
  if (result.mode != Mode::untimed && result.passed()) {
    fields["tokens_per_second"] = result.tokens_per_second();
    fields["estimated_joules_per_token"] = result.energy(all).joules() / result.tokens();
  }
  fields["instructions"] = all.instructions;
  fields["timed_instructions"] = all.timed_instructions;
  fields["validation"] = validation_json(result, all);
  fields["findings"] = findings_json(result);

  json::array launches;
  for (const runtime::LaunchRecord& record : result.launches) launches.push_back(launch_json(result, record));
  fields["launches"] = std::move(launches);
  if (result.mode != Mode::untimed) fields["counters"] = to_json(all.counters);
  return fields;
}

}  // namespace etsim::sim
