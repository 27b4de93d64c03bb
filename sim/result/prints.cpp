#include "sim/result/prints.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <cstring>
#include <map>

#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace {

// As in et-trace/layout.h.
struct TraceEntryHeader {
  uint64_t cycle;
  uint32_t payload_bytes;
  uint16_t hart;
  uint16_t type;
};
constexpr uint16_t kTextEntry = 0;

void add_texts(std::multimap<uint64_t, std::string>& lines, std::string_view entries,
               const std::string& who) {
  for (TraceEntryHeader header{}; entries.size() >= sizeof header;) {
    std::memcpy(&header, entries.data(), sizeof header);
    const std::string_view payload = entries.substr(sizeof header, header.payload_bytes);
    entries.remove_prefix(sizeof header + payload.size());
    if (header.type != kTextEntry) continue;
    std::vector<std::string> parts;
    boost::split(parts, boost::trim_right_copy(std::string(payload.substr(0, payload.find('\0')))),
                 boost::is_any_of("\r\n"), boost::token_compress_on);
    for (const std::string& part : parts) lines.emplace(header.cycle, who + printable(part));
  }
}

}  // namespace

std::vector<std::string> printed_lines(std::span<const runtime::LaunchRecord> launches) {
  std::vector<std::string> all;
  for (const runtime::LaunchRecord& launch : launches) {
    std::multimap<uint64_t, std::string> lines;
    for (const soc::HartTrace& trace : launch.device.traces) {
      const std::string who =
          fmt::format("{}hart {}: ", launches.size() > 1 ? printable(launch.name) + ", " : "", trace.hart);
      if (trace.overflowed) all.push_back(who + "(its earlier lines are lost, for lack of room)");
      add_texts(lines, trace.entries, who);
    }
    for (auto& [cycle, line] : lines) all.push_back(std::move(line));
  }
  return all;
}

}  // namespace etsim::sim
