// A run's result for scripts. docs/cli.md lists the fields.
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "sim/result/findings.hpp"
#include "sim/result/result_file.hpp"
#include "sim/run/run_result.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

// Most launches have one result, which their own fields describe.
void add_results(json::object& launch, std::span<const runtime::ResultError> results) {
  if (results.size() == 1) launch["rounding_error"] = results.front().rounding_error;
  if (results.size() <= 1) return;
  json::array& list = launch["results"].emplace_array();
  for (const auto& [nodes, error, rounding_error] : results) {
    list.push_back(json::object{{"nodes", json::array(nodes.begin(), nodes.end())},
                                {"error", error},
                                {"rounding_error", rounding_error}});
  }
}

json::object launch_json(const RunResult& result, const runtime::LaunchRecord& record) {
  json::object fields{{"name", record.name}, {"kernel", record.kernel}, {"timed", record.timed}};
  const Totals alone = Totals{} += record;
  if (result.mode != Mode::untimed) add_cycles(fields, alone, result.config, result.energy_model);
  fields["instructions"] = record.device.instructions;
  if (record.validated) {
    fields["error"] = alone.worst_error();
    add_results(fields, record.results);
    if (result.references.simd) fields["host_seconds"] = record.checks.front().seconds;
    if (result.references.vulkan) fields["vulkan_seconds"] = record.checks.back().seconds;
  }
  if (!record.fallback.empty()) fields["fallback"] = record.fallback;
  fields["nodes"] = json::array(record.nodes.begin(), record.nodes.end());
  if (record.phases.empty()) return fields;
  json::array& phases = fields["phases"].emplace_array();
  for (const runtime::PhaseRecord& phase : record.phases) {
    json::object entry{{"name", phase.name}, {"kernels", phase.kernels}};
    if (result.mode != Mode::untimed) entry["kernel_cycles"] = phase.cycles;
    phases.push_back(std::move(entry));
  }
  return fields;
}

json::object wrong_result(const std::string& message) {
  return {{"kind", "wrong-result"}, {"message", message}};
}

json::array findings_json(const RunResult& result) {
  const runtime::LaunchRecord& last = result.launches.back();
  json::array findings;
  for (const soc::Finding& finding : last.device.findings)
    findings.push_back(to_json(finding, last.file->elf));
  if (findings.empty() && !last.passed()) findings.push_back(wrong_result(last.failure));
  for (json::value& finding : findings)
    finding.as_object().insert({{"launch", last.name}, {"kernel", last.kernel}});
  for (const std::string& failure : result.other_failures()) findings.push_back(wrong_result(failure));
  return findings;
}

json::object validation_json(const RunResult& result, const Totals& all) {
  json::object fields{{"reference", result.references.names()}, {"launches", all.validated_launches}};
  // What was not checked has neither passed nor failed.
  fields["passed"] =
      result.references.any() || !result.passed() ? json::value(result.passed()) : json::value();
  if (all.validated_launches > 0) fields["worst_error"] = all.worst_error();
  return fields;
}

json::object vulkan_json(const RunResult& result) {
  const runtime::VulkanBackend& backend = result.references.vulkan->backend();
  json::object fields{{"device", backend.device_name()}, {"is_cpu", backend.is_cpu()}};
  if (const auto& fused = result.fused_vulkan) {
    fields.insert({{"fused_dispatches", fused->dispatches},
                   {"fused_seconds", fused->seconds},
                   {"fused_error", fused->worst_error}});
  }
  return fields;
}

json::object logits_json(const PassLogits& pass) {
  return {{"name", pass.name},
          {"token", pass.token},
          {"host_token", pass.host.token},
          {"host_error", pass.host.error},
          {"llama_token", pass.llama.token},
          {"llama_error", pass.llama.error}};
}

void add_inputs(json::object& fields, const RunResult& result) {
  const std::vector<std::string> enabled = result.kernels.changes_from("generic");
  fields["optimisations"] = json::array(enabled.begin(), enabled.end());
  json::array& files = fields["kernel_files"].emplace_array();
  for (const runtime::KernelFile* file : kernel_files(result.launches)) files.push_back(to_json(*file));
  fields["trace_sha256"] = result.trace_sha256;
  if (result.on_real_weights) fields["model_sha256"] = result.trace.recording->model_sha256;
}

}  // namespace

json::object to_json(const RunResult& result) {
  const Totals all = result.totals();
  json::object fields{{"trace", result.trace.name},     {"seed", result.trace.seed},
                      {"layers", result.trace.layers},  {"layers_in_trace", result.trace.layers_in_file},
                      {"mode", mode_name(result.mode)}, {"kernels", result.kernels.name}};
  add_inputs(fields, result);
  if (result.mode != Mode::untimed) add_cycles(fields, all, result.config, result.energy_model);
  if (result.mode != Mode::untimed && result.passed()) {
    fields["tokens_per_second"] = result.tokens_per_second();
    fields["estimated_joules_per_token"] = result.energy(all).joules() / result.tokens();
  }
  fields["instructions"] = all.instructions;
  fields["timed_instructions"] = all.timed_instructions;
  fields["validation"] = validation_json(result, all);
  if (result.references.vulkan) fields["vulkan"] = vulkan_json(result);
  if (!result.logits.empty()) {
    json::array& logits = fields["logits"].emplace_array();
    for (const PassLogits& pass : result.logits) logits.push_back(logits_json(pass));
  }
  fields["findings"] = findings_json(result);

  json::array launches;
  for (const runtime::LaunchRecord& record : result.launches) launches.push_back(launch_json(result, record));
  fields["launches"] = std::move(launches);
  if (result.mode != Mode::untimed) fields["counters"] = to_json(all.counters);
  return fields;
}

}  // namespace etsim::sim
