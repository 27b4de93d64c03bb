#include "sim/result/result_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/code_map.hpp"
#include "runtime/os/hash.hpp"
#include "sim/options/configuration.hpp"
#include "sim/result/known_errors.hpp"
#include "sim/result/result_file.hpp"
#include "sim/result/sampling.hpp"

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

json::array tensors_json(const runtime::Work& work) {
  json::array list;
  for (const runtime::Operand& operand : operands_of(work)) {
    if (operand.role == runtime::Operand::Role::fused) continue;
    json::object entry{{"name", operand.name},
                       {"type", operand.type},
                       {"shape", json::array(operand.ne.begin(), operand.ne.end())}};
    if (operand.role == runtime::Operand::Role::result) entry["op"] = operand.op;
    list.push_back(std::move(entry));
  }
  return list;
}

void add_sample(json::object& fields, const runtime::Sample& sample) {
  fields["timed"] = sample.timed;
  if (sample.kind != 0) fields["kind"] = sample.kind;
  if (sample.shortened) fields["shortened"] = true;
}

json::object launch_json(const ResultWriter& writer, const runtime::LaunchRecord& record) {
  json::object fields{{"name", record.name}, {"kernel", record.kernel}};
  add_sample(fields, record);
  const Totals alone({&record, 1});
  writer.add_costs(fields, alone);
  fields["evidence"] = record.validated ? "reference" : record.replayed ? "recording" : "none";
  if (alone.has_evidence()) fields["error"] = alone.worst_error;
  if (writer.lists_tensors && record.work) fields["tensors"] = tensors_json(*record.work);
  add_results(fields, record.results);
  for (size_t path = 0; path < record.checks.size(); ++path) {
    fields[writer.references[path] == "simd" ? "host_seconds" : "vulkan_seconds"] =
        record.checks[path].seconds;
  }
  if (!record.fallback.empty()) fields["fallback"] = record.fallback;
  if (!record.nodes.empty()) fields["nodes"] = json::array(record.nodes.begin(), record.nodes.end());
  if (record.phases.empty()) return fields;
  json::array& phases = fields["phases"].emplace_array();
  for (const runtime::PhaseRecord& phase : record.phases) {
    json::object entry{{"name", phase.name}, {"kernels", phase.kernels}};
    if (writer.mode != Mode::untimed) entry["kernel_cycles"] = phase.cycles;
    if (writer.mode == Mode::sampled) add_sample(entry, phase);
    phases.push_back(std::move(entry));
  }
  return fields;
}

}  // namespace

Totals::Totals(std::span<const runtime::LaunchRecord> records) {
  for (const runtime::LaunchRecord& record : records) *this += record;
}

Totals& Totals::operator+=(const runtime::LaunchRecord& record) {
  ++launches;
  kernel_cycles += record.device.cycles;
  launch_cycles += record.device.launch_cycles;
  instructions += record.device.instructions;
  counters += record.device.counters;
  timed_instructions += record.timed_instructions;
  if (record.validated) ++validated_launches;
  if (record.replayed) ++replayed_launches;
  for (const runtime::ResultError& result : record.results) worst_error = std::max(worst_error, result.error);
  checks.resize(std::max(checks.size(), record.checks.size()));
  for (size_t path = 0; path < record.checks.size(); ++path) checks[path] += record.checks[path];
  return *this;
}

Energy ResultWriter::energy(const Totals& sum) const {
  return energy_model.estimate(sum.counters, seconds_of(sum.cycles(), config));
}

void ResultWriter::add_costs(json::object& fields, const Totals& sum) const {
  if (mode != Mode::untimed) {
    fields.insert({{"cycles", sum.cycles()},
                   {"kernel_cycles", sum.kernel_cycles},
                   {"launch_cycles", sum.launch_cycles},
                   {"estimated_joules", energy(sum).joules()}});
  }
  fields["instructions"] = sum.instructions;
}

void ResultWriter::add_launches(json::object& fields, std::span<const runtime::LaunchRecord> launches,
                                std::span<const Finding> findings) const {
  const Totals all(launches);
  fields["mode"] = mode == Mode::timed ? "timed" : mode == Mode::sampled ? "sampled" : "untimed";
  json::array& files = fields["kernel_files"].emplace_array();
  for (const runtime::KernelFile* file : kernel_files(launches)) files.push_back(to_json(*file));
  add_costs(fields, all);
  fields["timed_instructions"] = all.timed_instructions;
  if (mode == Mode::sampled) fields["sampling"] = Sampling(launches).to_json();

  json::array found;
  json::array list;
  for (const runtime::LaunchRecord& record : launches) {
    for (const Finding& finding : findings_of(record)) found.push_back(to_json(finding));
    list.push_back(launch_json(*this, record));
  }
  const bool passed =
      found.empty() && std::ranges::none_of(findings, [](const Finding& f) { return f.missing.empty(); });
  for (const Finding& finding : findings) found.push_back(to_json(finding));
  // What was not checked can fail, but not pass.
  json::object validation{
      {"reference", references.empty() ? "none" : fmt::format("{}", fmt::join(references, ","))},
      {"launches", all.validated_launches},
      {"evidence", json::object{{"reference", all.validated_launches},
                                {"recording", all.replayed_launches},
                                {"none", all.unjudged_launches()}}},
      {"passed", !all.has_evidence() && passed ? json::value() : json::value(passed)}};
  if (all.has_evidence()) validation["worst_error"] = all.worst_error;
  fields["validation"] = std::move(validation);
  fields["findings"] = std::move(found);
  fields["launches"] = std::move(list);
  if (mode == Mode::untimed) return;
  fields["counters"] = to_json(all.counters);
  json::array& errors = fields["known_errors"].emplace_array();
  for (const auto& [regime, kernel, count, message] : known_errors(launches, config))
    errors.push_back(
        json::object{{"regime", regime}, {"kernel", kernel}, {"launches", count}, {"message", message}});
}

std::vector<const runtime::KernelFile*> kernel_files(std::span<const runtime::LaunchRecord> launches) {
  std::vector<const runtime::KernelFile*> files;
  for (const runtime::LaunchRecord& record : launches) {
    if (std::ranges::count(files, record.file.get()) == 0) files.push_back(record.file.get());
  }
  return files;
}

std::string loaded_sha256(const runtime::ElfFile& elf) {
  std::string text = fmt::format("{} {} {} {}\n", elf.entry(), elf.code().begin, elf.code().end,
                                 fmt::join(elf.absolute_pointers(), " "));
  for (const runtime::ElfFile::Segment& segment : elf.segments()) {
    text += fmt::format("{} {} {}\n", segment.address, segment.memory_size,
                        runtime::sha256(elf.image().subspan(segment.file_offset, segment.file_size)));
  }
  return runtime::sha256(text);
}

json::object to_json(const runtime::KernelFile& file) {
  json::object fields{{"name", file.name},
                      {"origin", file.origin},
                      {"sha256", runtime::sha256(file.elf.image())},
                      {"loaded_sha256", loaded_sha256(file.elf)},
                      {"compiler", file.elf.compiler()}};
  const bool of_a_folder = file.name != file.elf.name();
  if (of_a_folder) fields["names_sha256"] = runtime::CodeMap(file.elf).names_sha256();
  return fields;
}

}  // namespace etsim::sim
