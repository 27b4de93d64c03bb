#include "sim/result/result_fields.hpp"

#include <fmt/core.h>

#include "sim/result/result_file.hpp"

namespace etsim::sim::fields {

std::string run_or_exec_format(const JsonField& root, std::string_view what_is_needed) {
  std::string format = root.at("format").text();
  if (format != kRunFormat && format != kExecFormat) {
    root.refuse(fmt::format("its format is \"{}\"; {}", format, what_is_needed));
  }
  workloads::check_version(root.at("version"), kResultVersion);
  return format;
}

std::vector<ProvenanceEntry> read_provenance(const JsonField& result) {
  std::vector<ProvenanceEntry> entries;
  const auto add = [&](const char* what, const JsonField& parent, std::string_view key) {
    if (const auto field = unless_null(parent, key))
      entries.push_back({what, name(*field), key != "compiler"});
  };
  const std::optional<JsonField> provenance = result.find("provenance");
  if (!provenance) return entries;
  if (const auto revision = provenance->find("revision")) {
    add("revision", *revision, "commit");
    add("revision's uncommitted tree", *revision, "uncommitted_tree");
  }
  add("etsim's commit", *provenance, "commit");
  add("etsim's uncommitted tree", *provenance, "uncommitted_tree");
  add("etsim's compiler", *provenance, "compiler");
  add("simulator", *provenance, "simulator_sha256");
  add("configuration", *provenance, "config_sha256");
  return entries;
}

}  // namespace etsim::sim::fields
