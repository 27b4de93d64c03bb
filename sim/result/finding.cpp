#include "sim/result/finding.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

namespace etsim::sim {
namespace json = boost::json;
namespace {

void add_known(json::object& fields, std::initializer_list<std::pair<const char*, std::string_view>> texts) {
  for (const auto& [key, text] : texts) {
    if (!text.empty()) fields[key] = text;
  }
}

void add_party(json::object& fields, const Finding::Party& party) {
  fields["hart"] = party.hart;
  add_known(fields, {{"pc", party.pc}, {"source", party.source}, {"function", party.function}});
  if (!party.callers.empty()) fields["callers"] = json::array(party.callers.begin(), party.callers.end());
}

Finding::Party read_party(const workloads::JsonField& field) {
  using namespace fields;
  Finding::Party party{count(field.at("hart")), name_or_nothing(field, "pc"),
                       name_or_nothing(field, "source"), name_or_nothing(field, "function")};
  for (const workloads::JsonField& caller : list_or_nothing(field, "callers"))
    party.callers.push_back(name(caller));
  return party;
}

}  // namespace

Finding::Party party_at(unsigned hart, uint64_t link_address, const runtime::CodeMap& code) {
  const runtime::CodePlace& place = code.at(link_address);
  return {hart, fmt::format("{:#x}", link_address), place.line != 0 ? place.source() : "",
          place.functions.back(), place.callers};
}

std::vector<Finding> findings_of(const runtime::LaunchRecord& record) {
  const bool alone = record.nodes.empty() && record.name == record.kernel;
  std::vector<Finding> all;
  std::optional<runtime::CodeMap> code;
  for (const soc::Finding& found : record.device.findings) {
    if (!code) code.emplace(record.file->elf);
    all.push_back({found.kind, alone ? "" : record.kernel, alone ? "" : record.name, found.message,
                   party_at(found.hart, found.pc, *code), found.hart_count});
  }
  if (all.empty() && !record.passed()) {
    Finding& wrong = all.emplace_back(Finding{"wrong-result", record.kernel, record.name, record.failure});
    if (const std::optional<soc::Site>& store = record.last_store)
      wrong.other = party_at(store->hart, store->pc, code.emplace(record.file->elf));
  }
  return all;
}

std::string describe(const Finding& finding) {
  std::string text = fmt::format("{}{}: ", finding.is_note ? "note: " : "", finding.kind);
  if (finding.party) {
    text += fmt::format("hart {}{} {}: ", finding.party->hart,
                        finding.harts > 1 ? fmt::format(" and {} more", finding.harts - 1) : "",
                        finding.party->position());
  }
  text += finding.message;
  if (finding.launches > 0) text += fmt::format("\nin kernel {}, node '{}'", finding.kernel, finding.launch);
  if (finding.launches > 1) text += fmt::format(" and {} more", finding.launches - 1);
  return boost::replace_all_copy(text, "\n", "\n    ");
}

json::object to_json(const Finding& finding) {
  json::object fields{{"kind", finding.kind},
                      {"message", boost::replace_all_copy(finding.message, "\n", "; ")}};
  if (finding.party) add_party(fields, *finding.party);
  if (finding.party) fields["harts"] = finding.harts;
  if (finding.other) add_party(fields["other"].emplace_object(), *finding.other);
  add_known(fields, {{"address", finding.address},
                     {"place", finding.place},
                     {"missing", finding.missing},
                     {"launch", finding.launch},
                     {"kernel", finding.kernel}});
  if (!finding.place.empty()) fields["offset"] = finding.offset;
  if (finding.launches > 0) fields["launches"] = finding.launches;
  return fields;
}

Finding read_finding(const workloads::JsonField& field) {
  using namespace fields;
  Finding finding{name(field.at("kind")), name_or_nothing(field, "kernel"), name_or_nothing(field, "launch"),
                  name_or_nothing(field, "message")};
  if (field.find("hart")) finding.party = read_party(field);
  if (const auto harts = field.find("harts")) finding.harts = count(*harts);
  if (const auto other = field.find("other")) finding.other = read_party(*other);
  finding.missing = name_or_nothing(field, "missing");
  finding.place = name_or_nothing(field, "place");
  finding.address = name_or_nothing(field, "address");
  if (const auto offset = field.find("offset")) finding.offset = offset->integer(-INT64_MAX, INT64_MAX);
  return finding;
}

}  // namespace etsim::sim
