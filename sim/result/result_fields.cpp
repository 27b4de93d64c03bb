#include "sim/result/result_fields.hpp"

namespace etsim::sim::fields {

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
