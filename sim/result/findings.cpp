#include "sim/result/findings.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <optional>

namespace etsim::sim {

std::string describe(const soc::Finding& finding, const runtime::ElfFile& elf) {
  std::string text = fmt::format("{}: hart {}", finding.kind, finding.hart);
  if (finding.hart_count > 1) text += fmt::format(" and {} more", finding.hart_count - 1);
  text += fmt::format(" at {:#x}", finding.pc);
  if (const auto line = elf.source_line(finding.pc)) text += fmt::format(" ({})", *line);
  return fmt::format("{}: {}", text, finding.message);
}

boost::json::object to_json(const soc::Finding& finding, const runtime::ElfFile& elf) {
  boost::json::object result{{"kind", finding.kind},
                             {"message", finding.message},
                             {"hart", finding.hart},
                             {"harts", finding.hart_count},
                             {"pc", fmt::format("{:#x}", finding.pc)}};
  if (const auto line = elf.source_line(finding.pc)) result["source"] = *line;
  return result;
}

}  // namespace etsim::sim
