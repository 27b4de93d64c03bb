#include "sim/report/chip_use.hpp"

#include <algorithm>
#include <set>

#include "sim/result/result_fields.hpp"

namespace etsim::sim {
namespace {

using namespace fields;

soc::Config read_config(const JsonField& field) {
  soc::Config config;
  const std::set<const uint32_t*> needed{&config.clock.minion_mhz, &config.chip.shires,
                                         &config.dram.line_interval_ps};
  for (const soc::ConfigKey& key : soc::config_keys()) {
    uint32_t& value = key.value(config);
    if (needed.contains(&value)) value = field.at(key.name).integer(key.minimum, key.maximum);
  }
  return config;
}

// Counters and causes come and go between versions of the program. One that is not listed counted nothing.
soc::Counters read_counters(const JsonField& field) {
  soc::Counters counters;
  for (size_t i = 0; i < counters.values.size(); ++i) {
    if (const auto value = field.find(soc::kCounterNames[i].name)) counters.values[i] = count(*value);
  }
  return counters;
}

CauseCycles read_causes(const JsonField& field) {
  field.allow_only({soc::kCauseNames.begin(), soc::kCauseNames.end()});
  CauseCycles causes;
  for (size_t i = 0; i < kCauses; ++i) {
    if (const auto value = field.find(soc::kCauseNames[i])) causes.values[i] = count(*value);
  }
  return causes;
}

MeshPoint read_point(const JsonField& field) {
  const std::vector<JsonField> point = field.elements(2, 2);
  return {static_cast<int>(point[0].integer(0, soc::mesh_map::kColumns - 1)),
          static_cast<int>(point[1].integer(0, soc::mesh_map::kRows - 1))};
}

void read_traffic(const JsonField& field, ChipUse::Profile& profile) {
  for (const JsonField& shire : field.at("shires").elements(kShiresWithMaster, kShiresWithMaster)) {
    profile.shires.push_back({count(shire.at("busy_cycles")), 0});
    for (const JsonField& bank : shire.at("bank_bytes").elements(kBanksPerShire, kBanksPerShire)) {
      profile.shires.back().bank_bytes += count(bank);
    }
  }
  for (const JsonField& link : field.at("links").elements(0, soc::mesh_map::kLinks)) {
    profile.links.push_back(
        {read_point(link.at("from")), read_point(link.at("to")), count(link.at("bytes"))});
  }
  for (const JsonField& channel : field.at("dram_channels").elements(kDramChannels, kDramChannels)) {
    profile.channel_bytes.push_back(count(channel.at("bytes_read")) + count(channel.at("bytes_written")));
  }
}

ChipUse::Profile read_profile(const JsonField& field) {
  constexpr unsigned kHarts = soc::kHartIds;
  ChipUse::Profile profile;
  profile.cycles = count(field.at("cycles"));
  if (const auto chosen = field.find("chosen_harts")) {
    for (const JsonField& hart : chosen->elements(1, kHarts))
      profile.chosen_harts.push_back(hart.integer(0, kHarts - 1));
  }
  for (const JsonField& kernel : field.at("kernels").elements(0, kMostEntries)) {
    profile.kernels.push_back({name(kernel.at("kernel")), count(kernel.at("cycles")),
                               kernel.at("idle_shires").number(0, soc::kShires),
                               read_causes(kernel.at("causes")), read_counters(kernel.at("counters"))});
  }
  std::ranges::stable_sort(profile.kernels, std::greater(), &ChipUse::ProfiledKernel::cycles);
  read_traffic(field, profile);
  return profile;
}

}  // namespace

ChipUse read_chip_use(const JsonField& root) {
  ChipUse use{read_config(root.at("config")), {}, {}};
  if (const auto counters = root.find("counters")) use.counters = read_counters(*counters);
  if (const auto profile = root.find("profile")) use.profile = read_profile(*profile);
  return use;
}

}  // namespace etsim::sim
