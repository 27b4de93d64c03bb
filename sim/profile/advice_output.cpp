// The advice for the terminal and for a result. docs/profiling.md lists the fields.
#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <cmath>

#include "sim/profile/advice.hpp"
#include "sim/result/source_text.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

namespace json = boost::json;

json::array advice_json(std::span<const Guidance::Advice> list, double total_cycles) {
  json::array all;
  for (const Guidance::Advice& advice : list) {
    json::object fields{{"kernel", advice.kernel},
                        {"limiter", name_of(advice.limiter)},
                        {"launches", advice.launches},
                        {"cycles", std::llround(advice.cycles)}};
    if (!advice.cure.empty()) {
      fields.insert({{"gain_cycles", std::llround(advice.gain)},
                     {"gain_percent", 100 * fraction(advice.gain, total_cycles)},
                     {"simulated", advice.is_simulated},
                     {"places", json::array(advice.places.begin(), advice.places.end())},
                     {"cure", advice.cure}});
    }
    all.push_back(std::move(fields));
  }
  return all;
}

json::array hot_lines_json(const KernelProfile& kernel, const std::map<uint64_t, double>& critical) {
  constexpr size_t kMostLines = 40;
  struct Line {
    double critical = 0;
    CauseCycles causes;
    json::array instructions;
  };
  std::map<std::pair<std::string, std::string>, Line> lines;
  const auto line_at = [&](uint64_t pc) -> Line& {
    return lines[{kernel.code->at(pc).source(), kernel.code->at(pc).caller_elsewhere()}];
  };
  for (const auto& [pc, cycles] : critical) line_at(pc).critical += cycles;
  constexpr double kLeastShare = 0.002;
  for (const auto& [pc, causes] : kernel.instructions) {
    Line& line = line_at(pc);
    line.causes += causes;
    if (!critical.contains(pc) && fraction(causes.total(), kernel.usage.causes.running()) < kLeastShare)
      continue;
    line.instructions.push_back(json::object{{"pc", fmt::format("{:#x}", pc)},
                                             {"instruction", kernel.code->at(pc).instruction},
                                             {"causes", to_json(causes)}});
  }
  std::multimap<double, json::object, std::greater<>> ranked;
  for (auto& [place, line] : lines) {
    if (line.critical == 0) continue;
    ranked.emplace(line.critical, json::object{{"source", place.first},
                                               {"caller", place.second},
                                               {"critical_cycles", std::llround(line.critical)},
                                               {"causes", to_json(line.causes)},
                                               {"instructions", std::move(line.instructions)}});
  }
  json::array list;
  for (auto& [cycles, fields] : ranked) {
    if (list.size() < kMostLines) list.push_back(std::move(fields));
  }
  return list;
}

}  // namespace

std::string to_text(const Guidance& guidance) {
  std::string text = "\nAdvice, by the most that it could gain in simulated cycles\n";
  unsigned rank = 0;
  for (const Guidance::Advice& advice : guidance.advice) {
    text += fmt::format("{}. {:.1f}%, {}: {}, {} of {} cycles a launch in {}{}\n   {}.\n", ++rank,
                        100 * fraction(advice.gain, guidance.total_cycles), name_of(advice.limiter),
                        advice.kernel.empty() ? "all kernels" : advice.kernel,
                        grouped(std::llround(advice.gain) / advice.launches),
                        grouped(std::llround(advice.cycles) / advice.launches), advice.launches,
                        advice.is_simulated     ? "; simulated without that limit"
                        : advice.kernel.empty() ? ""
                                                : "; from the critical path",
                        advice.cure);
    for (const std::string& place : advice.places) text += fmt::format("   {}\n", place);
  }
  for (const Guidance::Advice& limited : guidance.at_limit) {
    text += fmt::format(
        "Leave alone: {} is at the hardware's limit ({}) in {} launch{}, {:.1f}% of the cycles. Only less "
        "work helps there.\n",
        limited.kernel, name_of(limited.limiter), limited.launches, limited.launches == 1 ? "" : "es",
        100 * fraction(limited.cycles, guidance.total_cycles));
  }
  return text;
}

void add_guidance(json::object& result, const Guidance& guidance, const Profile& profile) {
  for (size_t i = 0; i < guidance.launches.size(); ++i) {
    const Guidance::Launch& launch = guidance.launches[i];
    json::object& fields = result.at("launches").at(i).as_object();
    fields["limiter"] = name_of(launch.limiter);
    json::object path;
    for (size_t number = 0; launch.profile != nullptr && number < kLimiterNames.size(); ++number) {
      const int64_t cycles =
          std::llround(launch.scale * launch.profile->path.of(static_cast<Limiter>(number)));
      if (cycles != 0) path[kLimiterNames[number]] = cycles;
    }
    if (launch.profile == nullptr) path[name_of(Limiter::dram)] = fields.at("kernel_cycles");
    fields["critical_path"] = std::move(path);
    json::object& gains = fields["gains"].emplace_object();
    for (const auto& [limiter, gain] : launch.gains) gains[name_of(limiter)] = std::llround(gain);
  }
  if (!result.contains("trace")) result["limiter"] = name_of(guidance.launches.front().limiter);
  json::value& own = result.at("profile");
  own.as_object()["advice"] = advice_json(guidance.advice, guidance.total_cycles);
  own.as_object()["at_limit"] = advice_json(guidance.at_limit, guidance.total_cycles);
  for (json::value& fields : own.at("kernels").as_array()) {
    const std::string name(fields.at("kernel").as_string());
    fields.as_object()["hot_lines"] =
        hot_lines_json(profile.kernels.at(name), guidance.critical_cycles(name));
  }
  quote_source(own, read_source_file);
}

}  // namespace etsim::sim
