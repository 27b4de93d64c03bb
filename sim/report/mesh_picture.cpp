// The chip from above: shires shaded by the time they ran, and links as thick as their load.
#include <algorithm>

#include "sim/report/page.hpp"

namespace etsim::sim {
namespace {

namespace mesh_map = soc::mesh_map;

constexpr int kPitchX = 84;
constexpr int kPitchY = 58;
constexpr int kNodeWidth = 52;
constexpr int kNodeHeight = 32;
constexpr double kWidestLink = 9;

double centre_x(int column) { return (column + 0.5) * kPitchX; }
double centre_y(int row) { return (row + 0.5) * kPitchY; }

// Each direction keeps to its right-hand side.
Html link_line(const LinkLoad& link, uint64_t most_bytes) {
  constexpr double kLane = kWidestLink / 2 + 0.5;
  const double shift_x = (link.from.y - link.to.y) * kLane;
  const double shift_y = (link.to.x - link.from.x) * kLane;
  return html(R"(<line class="link" x1="{}" y1="{}" x2="{}" y2="{}" stroke-width="{:.2f}">)"
              "<title>({}, {}) to ({}, {}): {}</title></line>\n",
              centre_x(link.from.x) + shift_x, centre_y(link.from.y) + shift_y, centre_x(link.to.x) + shift_x,
              centre_y(link.to.y) + shift_y, std::max(0.4, kWidestLink * fraction(link.bytes, most_bytes)),
              link.from.x, link.from.y, link.to.x, link.to.y, bytes_text(link.bytes));
}

struct Node {
  std::string_view kind = "router";
  std::string label;
  std::string figure;
  std::string details = "only routes";
  double shade = 0;
};

Node describe_node(int id, const ChipUse::Profile& profile) {
  if (id == mesh_map::kOther) return {};
  if (id >= mesh_map::kMemory) {
    const size_t first = 2 * static_cast<size_t>(id - mesh_map::kMemory);
    const std::vector<uint64_t>& bytes = profile.channel_bytes;
    const uint64_t both = bytes[first] + bytes[first + 1];
    return {"memory", fmt::format("DRAM {}", first / 2), bytes_text(both),
            fmt::format("channel {}: {}; channel {}: {}", first, bytes_text(bytes[first]), first + 1,
                        bytes_text(bytes[first + 1])),
            fraction(both, 2.0 * static_cast<double>(std::ranges::max(bytes)))};
  }
  const ChipUse::Shire& shire = profile.shires[id];
  const std::string banks = fmt::format("{} through its cache banks", bytes_text(shire.bank_bytes));
  if (id == soc::kMasterShire) return {"router", "master", "", banks};
  const double busy = fraction(shire.busy_cycles, profile.cycles);
  return {"shire", fmt::format("shire {}", id), fmt::format("{:.0f}%", 100 * busy), banks, busy};
}

Html node_box(int column, int row, const Node& node) {
  constexpr double kDarkestShade = 0.6;  // the label must stay legible
  const Html box = html(R"(x="{}" y="{}" width="{}" height="{}" rx="4")", -kNodeWidth / 2, -kNodeHeight / 2,
                        kNodeWidth, kNodeHeight);
  return html(
      R"svg(<g class="{0}" transform="translate({1} {2})"><title>{3}</title><rect {4}/>)svg"
      R"(<rect class="shade" {4} opacity="{5:.2f}"/><text y="-3">{6}</text><text y="10">{7}</text></g>)"
      "\n",
      node.kind, centre_x(column), centre_y(row), node.details, box, kDarkestShade * node.shade, node.label,
      node.figure);
}

}  // namespace

Html mesh_picture(const ChipUse::Profile& profile) {
  uint64_t most_bytes = 0;
  for (const LinkLoad& link : profile.links) most_bytes = std::max(most_bytes, link.bytes);
  Html parts;
  for (const LinkLoad& link : profile.links) parts += link_line(link, most_bytes);
  for (int row = 0; row < mesh_map::kRows; ++row) {
    for (int column = 0; column < mesh_map::kColumns; ++column) {
      parts += node_box(column, row, describe_node(mesh_map::kNodes[row][column], profile));
    }
  }
  return html(
      R"(<svg role="img" aria-label="Map of the mesh" viewBox="0 0 {} {}">{}</svg>)"
      "<p>Each shire shows the part of the kernel cycles in which it had a running hart. Each direction "
      "of a link is as thick as its load; the busiest carried {}.</p>",
      mesh_map::kColumns * kPitchX, mesh_map::kRows * kPitchY, parts, bytes_text(most_bytes));
}

}  // namespace etsim::sim
