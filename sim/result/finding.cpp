#include "sim/result/finding.hpp"

#include <fmt/core.h>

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
}

Finding::Party read_party(const workloads::JsonField& field) {
  using namespace fields;
  return {count(field.at("hart")), name_or_nothing(field, "pc"), name_or_nothing(field, "source"),
          name_or_nothing(field, "function")};
}

}  // namespace

Finding::Party party_at(unsigned hart, uint64_t link_address, const runtime::ElfFile& elf) {
  return {hart, fmt::format("{:#x}", link_address), elf.source_line(link_address).value_or("")};
}

std::vector<Finding> findings_of(const runtime::LaunchRecord& record) {
  const bool alone = record.nodes.empty() && record.name == record.kernel;
  std::vector<Finding> all;
  for (const soc::Finding& found : record.device.findings) {
    all.push_back({found.kind, alone ? "" : record.kernel, alone ? "" : record.name, found.message,
                   party_at(found.hart, found.pc, record.file->elf), found.hart_count});
  }
  if (all.empty() && !record.passed())
    all.push_back({"wrong-result", record.kernel, record.name, record.failure});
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
  return finding;
}

}  // namespace etsim::sim
