// The `profile` of a JSON result. docs/profiling.md lists the fields.
#include <fmt/core.h>

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <span>

#include "sim/profile/memory_use.hpp"
#include "sim/profile/mesh_links.hpp"
#include "sim/profile/profile.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

template <class Range>
json::array list_of(const Range& values) {
  json::array list(values.begin(), values.end());
  return list;
}

json::object with_usage(json::object fields, const Usage& usage, const soc::Config& config) {
  const Roofline roofline(usage.counters, usage.cycles, config);
  fields["cycles"] = usage.cycles;
  fields["causes"] = to_json(usage.causes);
  fields["idle_shires"] = usage.idle_shires(config);
  fields["roofline"] = json::object{{"operations", roofline.operations},
                                    {"dram_bytes", roofline.dram_bytes},
                                    {"bound", roofline.bound()},
                                    {"reached", roofline.reached()}};
  return fields;
}

json::object levels_json(const soc::Counters& counters) {
  json::object levels;
  for (const LevelUse& level : level_uses(counters)) {
    json::object fields{{"bytes_read", level.bytes_read}, {"bytes_written", level.bytes_written}};
    if (level.hit_rate) fields["hit_rate"] = *level.hit_rate;
    levels[level.name] = std::move(fields);
  }
  return levels;
}

// A row for each part that was used, with a percentage for each interval.
json::object load_json(const KernelProfile& kernel) {
  constexpr size_t kMostLinks = 16;
  const auto row_of = [&](auto parts, size_t index) {
    std::vector<unsigned> row;
    row.reserve(kernel.loads.size());
    for (const Load& load : kernel.loads) row.push_back((load.*parts)[index]);
    return row;
  };
  const auto rows_of = [&](auto parts, std::string_view name) {
    json::object rows;
    for (size_t index = 0; index < (Load().*parts).size(); ++index)
      rows[fmt::format("{} {}", name, index)] = list_of(row_of(parts, index));
    return rows;
  };
  Traffic sums;
  for (const Load& load : kernel.loads)
    std::ranges::transform(sums.links, load.links, sums.links.begin(), std::plus());
  std::vector<LinkLoad> busiest = used_links(sums);
  std::ranges::stable_sort(busiest, std::greater(), &LinkLoad::bytes);
  json::object links;
  for (const auto& [from, to, sum] : std::span(busiest).first(std::min(busiest.size(), kMostLinks))) {
    const unsigned link =
        soc::mesh_map::link_from(from.x, from.y, to.x != from.x, to.x + to.y > from.x + from.y);
    links[fmt::format("({}, {}) to ({}, {})", from.x, from.y, to.x, to.y)] =
        list_of(row_of(&Load::links, link));
  }
  return {{"from_cycle", kernel.loads_from},
          {"interval_cycles", kLoadInterval},
          {"banks", rows_of(&Load::banks, "shire")},
          {"links", std::move(links)},
          {"channels", rows_of(&Load::channels, "channel")}};
}

json::object kernel_json(const KernelProfile& kernel, const soc::Config& config) {
  json::array functions;
  for (const auto& [path, cycles] : kernel.functions()) {
    functions.push_back(json::object{{"path", list_of(path)}, {"causes", to_json(cycles)}});
  }
  json::array lines;
  for (const auto& [source, cycles] : kernel.lines()) {
    lines.push_back(json::object{{"source", source}, {"causes", to_json(cycles)}});
  }
  json::object fields = with_usage({{"kernel", kernel.code->kernel()}, {"launches", kernel.usage.launches}},
                                   kernel.usage, config);
  fields["levels"] = levels_json(kernel.usage.counters);
  fields["counters"] = to_json(kernel.usage.counters);
  fields["functions"] = std::move(functions);
  fields["lines"] = std::move(lines);
  fields["load"] = load_json(kernel);
  return fields;
}

void add_traffic(json::object& fields, const Profile& profile) {
  const Traffic& traffic = profile.traffic;
  json::array shires;
  for (unsigned id = 0; id < kShiresWithMaster; ++id) {
    const auto banks = std::span(traffic.banks).subspan(id * kBanksPerShire, kBanksPerShire);
    shires.push_back(json::object{{"busy_cycles", profile.busy_cycles[id]}, {"bank_bytes", list_of(banks)}});
  }
  json::array links;
  for (const auto& [from, to, bytes] : used_links(traffic)) {
    links.push_back(json::object{
        {"from", json::array{from.x, from.y}}, {"to", json::array{to.x, to.y}}, {"bytes", bytes}});
  }
  json::array channels;
  for (unsigned i = 0; i < kDramChannels; ++i) {
    channels.push_back(
        json::object{{"bytes_read", traffic.dram_reads[i]}, {"bytes_written", traffic.dram_writes[i]}});
  }
  fields["shires"] = std::move(shires);
  fields["links"] = std::move(links);
  fields["dram_channels"] = std::move(channels);
}

}  // namespace

json::object to_json(const CauseCycles& causes) {
  json::object fields;
  for (size_t i = 0; i < kCauses; ++i) {
    if (causes.values[i] != 0) fields[soc::kCauseNames[i]] = causes.values[i];
  }
  return fields;
}

json::object to_json(const Profile& profile) {
  const soc::Config& config = profile.config;
  json::array launches;
  for (const LaunchProfile& launch : profile.launches) {
    launches.push_back(with_usage({{"name", launch.name}, {"kernel", launch.kernel}}, launch.usage, config));
  }
  json::array kernels;
  for (const auto& [name, kernel] : profile.kernels) kernels.push_back(kernel_json(kernel, config));
  json::array harts;
  for (const auto& [hart, cycles] : profile.harts) {
    harts.push_back(json::object{{"hart", hart}, {"causes", to_json(cycles)}});
  }

  json::object fields = with_usage({}, profile.usage, config);
  if (!profile.choice.profiled.empty()) fields["chosen_harts"] = list_of(profile.choice.profiled);
  fields["levels"] = levels_json(profile.usage.counters);
  fields["launches"] = std::move(launches);
  fields["kernels"] = std::move(kernels);
  fields["harts"] = std::move(harts);
  add_traffic(fields, profile);
  return fields;
}

}  // namespace etsim::sim
