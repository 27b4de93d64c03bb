#include "sim/report/page.hpp"

#include "sim/options/configuration.hpp"
#include "sim/report/guidance_parts.hpp"
#include "sim/report/parts.hpp"
#include "sim/result/result.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

// A result, with its launches added up by kernel.
struct Summary : Result, ChipUse {
  using ChipUse::config;

  Summary(const workloads::JsonField& document, const std::string& file)
      : Result(result_of(document.value(), file)), ChipUse(read_chip_use(document)), root(document) {
    std::map<std::string, Cost> sums;
    for (const Launch& launch : launches) sums[root.find("trace") ? launch.kernel : name] += launch.cost;
    for (auto& [kernel, cost] : sums) {
      cost.cycles = cost.kernel_cycles + cost.launch_cycles;  // exec's leave the second out
      all += kernels.emplace_back(kernel, cost).second;
    }
    std::ranges::stable_sort(kernels, std::greater(),
                             [](const auto& kernel) { return kernel.second.cycles; });
  }

  std::string text(std::string_view key) const { return fields::name_or_nothing(root, key); }
  uint64_t count(std::string_view key) const { return root.find(key) ? fields::count(root.at(key)) : 0; }

  workloads::JsonField root;
  std::vector<std::pair<std::string, Cost>> kernels;
  Cost all;
};

Html absent(std::string_view reason) { return html(R"(<p class="absent">{}</p>)", reason); }

Html without_cycles() { return absent("This result is untimed, so it has no cycles."); }

Html without_profile(const Summary& summary) {
  return summary.timed() ? absent("This result has no profile. Make it with --profile.") : without_cycles();
}

template <class... Cells>
Html row(const Cells&... cells) {
  Html parts;
  ((parts += html("<td>{}</td>", cells)), ...);
  return html("<tr>{}</tr>\n", parts);
}

Html table(const std::vector<std::string_view>& titles, const Html& rows) {
  Html head;
  for (const std::string_view title : titles) head += html("<th>{}</th>", title);
  return whole_table(head, rows);
}

Html legend_entry(std::string_view style, std::string_view meaning) {
  return html(R"(<span><i class="{}"></i>{}</span>)", style, meaning);
}

Html headline(const Summary& summary) {
  const Cost& total = summary.all;
  Html figures;
  const auto add = [&](std::string_view name, const std::string& value) {
    figures += html("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  if (summary.timed()) {
    add("Simulated time", with_prefix(seconds_of(total.cycles, summary.config), "s"));
    add("Simulated cycles", grouped(total.cycles));
  }
  // A part of a model has no rate of tokens that means anything.
  const bool whole = summary.count("layers") == summary.count("layers_in_trace");
  std::string scope =
      summary.root.find("trace")
          ? summary.text("kernels") + " kernels"
          : fmt::format("shires {}, minions {}", summary.text("shires"), summary.text("minions"));
  if (!whole)
    scope += fmt::format(", {} of {} layers", summary.count("layers"), summary.count("layers_in_trace"));
  if (summary.tokens_per_second && whole)
    add("Simulated tokens/s", fmt::format("{:.1f}", *summary.tokens_per_second));
  add("Instructions", grouped(summary.total.instructions));
  const size_t unjudged = summary.launches_with("none");
  add(summary.launches_with("recording") == 0 ? "Against the host" : "Against the host or the recording",
      unjudged == summary.launches.size() ? "not validated"
      : summary.wrong                     ? "failed"
      : unjudged == 0                     ? "passed"
                      : fmt::format("passed, but {} launches were not validated", grouped(unjudged)));
  if (summary.checked || !summary.findings.empty()) add("Findings", grouped(summary.findings.size()));
  if (!summary.checked) {
    add("Coherence", "not checked");
  } else if (std::cmp_less(summary.checked_launches, total.launches)) {
    add("Coherence", fmt::format("checked in {} of {} launches", summary.checked_launches, total.launches));
  }
  return html(
      "<header><h1>{}</h1><p>Simulated ET-SoC-1, {} shires at {} MHz; {}; {}</p><dl>{}</dl></header>\n",
      summary.name, summary.config.chip.shires, summary.config.clock.minion_mhz, scope, summary.mode,
      figures);
}

Html time_by_kernel(const Summary& summary) {
  if (!summary.timed()) return without_cycles();
  const Cost& total = summary.all;
  const uint64_t longest = summary.kernels.empty() ? 0 : summary.kernels.front().second.cycles;
  Html rows;
  for (const auto& [name, kernel] : summary.kernels) {
    Html segments =
        segment("kernel", fraction(kernel.kernel_cycles, longest), grouped(kernel.kernel_cycles) + " cycles");
    segments +=
        segment("launch", fraction(kernel.launch_cycles, longest), grouped(kernel.launch_cycles) + " cycles");
    rows += row(name, kernel.launches, percent(fraction(kernel.cycles, total.cycles)), bar(segments));
  }
  return html(
      R"({}<p class="legend">{}{}</p>)", table({"kernel", "launches", "share", ""}, rows),
      legend_entry("kernel", "in the kernel, " + percent(fraction(total.kernel_cycles, total.cycles))),
      legend_entry("launch", "launch cost, " + percent(fraction(total.launch_cycles, total.cycles))));
}

Html stall_causes(const Summary& summary) {
  if (!summary.profile) return without_profile(summary);
  CauseCycles all;
  Html rows;
  for (const ChipUse::ProfiledKernel& kernel : summary.profile->kernels) {
    CauseCycles running = kernel.causes;
    running[soc::Cause::finished] = 0;
    all += running;
    Html segments;
    for (size_t i = 0; i < kCauses; ++i) {
      const double share = fraction(running.values[i], running.total());
      const std::string_view cause = soc::kCauseNames[i];
      if (share > 0) segments += segment(cause, share, fmt::format("{} {}", cause, percent(share)));
    }
    rows += row(kernel.name, percent(fraction(running.total(), kernel.causes.total())),
                fmt::format("{:.1f}", kernel.idle_shires), bar(segments));
  }
  Html legend;
  for (size_t i = 0; i < kCauses; ++i) {
    if (all.values[i] != 0) legend += legend_entry(soc::kCauseNames[i], soc::kCauseNames[i]);
  }
  const std::vector<unsigned>& chosen = summary.profile->chosen_harts;
  return html(
      R"({}<p class="legend">{}</p><p>A bar divides the cycles in which {} had not yet returned.{}</p>)",
      table({"kernel", "running", "idle shires", ""}, rows), legend,
      chosen.empty() ? "the harts" : fmt::format("the chosen harts ({})", fmt::join(chosen, ", ")),
      summary.mode == "sampled" ? " Only the timed launches are profiled." : "");
}

Html mesh_load(const Summary& summary) {
  return summary.profile ? mesh_picture(*summary.profile) : without_profile(summary);
}

std::vector<RooflinePoint> roofline_points(const Summary& summary) {
  if (!summary.profile)
    return {{"all launches",
             {summary.counters, static_cast<uint64_t>(summary.all.kernel_cycles), summary.config}}};
  std::vector<RooflinePoint> points;
  points.reserve(summary.profile->kernels.size());
  for (const ChipUse::ProfiledKernel& kernel : summary.profile->kernels) {
    points.push_back({kernel.name, {kernel.counters, kernel.cycles, summary.config}});
  }
  return points;
}

Html roofline(const Summary& summary) {
  if (!summary.timed()) return without_cycles();
  std::vector<RooflinePoint> drawn;
  Html rows;
  for (const RooflinePoint& point : roofline_points(summary)) {
    const Roofline& figures = point.roofline;
    const bool has_place = figures.operations > 0 && figures.dram_bytes > 0 && figures.cycles > 0;
    if (has_place) drawn.push_back(point);
    rows += row(point.label, has_place ? std::to_string(drawn.size()) : "none", percent(figures.reached()));
  }
  Html parts =
      drawn.empty()
          ? absent("Nothing here has both arithmetic and DRAM traffic, so there is no point to draw.")
          : roofline_picture(drawn);
  parts += table({"kernel", "point", "of the roof"}, rows);
  parts += html(
      "<p>An operation is one lane's pass through a multiply-add unit. The launch cost is left out.</p>");
  if (!summary.profile) parts += absent("A point for each kernel needs a result made with --profile.");
  return parts;
}

Html memory_levels(const Summary& summary) {
  if (!summary.timed()) return without_cycles();
  Html rows;
  for (const LevelUse& level : level_uses(summary.counters)) {
    rows += row(level.name, level.hit_rate ? percent(*level.hit_rate) : "-", bytes_text(level.bytes_read),
                bytes_text(level.bytes_written));
  }
  return html("{}<p>The L1's bytes are its fills and write-backs. A hit in DRAM finds its row open.</p>",
              table({"level", "hit rate", "read", "written"}, rows));
}

Html against_host(const Summary& summary) {
  const Cost& total = summary.all;
  const auto time = [](const std::optional<double>& seconds) {
    return seconds ? with_prefix(*seconds, "s") : "-";
  };
  const auto times = [&](const std::string& name, const Cost& kernel) {
    return row(
        name, time(summary.timed() ? std::optional(seconds_of(kernel.cycles, summary.config)) : std::nullopt),
        time(kernel.simd_seconds), time(kernel.vulkan_seconds));
  };
  Html rows;
  for (const auto& [name, kernel] : summary.kernels) rows += times(name, kernel);
  if (summary.kernels.size() > 1) rows += times("total", total);
  Html parts = table({"kernel", "chip, simulated", "host SIMD", "Vulkan"}, rows);
  parts +=
      html("<p>The chip's time includes the launch cost. The others were measured while validating.</p>");
  if (!total.simd_seconds) parts += absent("Launches that were not validated have no host SIMD time.");
  if (!total.vulkan_seconds) parts += absent("This result lacks Vulkan times.");
  if (const auto vulkan = fields::unless_null(summary.root, "vulkan")) {
    parts += html("<p>Vulkan ran on {}{}.</p>", fields::name(vulkan->at("device")),
                  vulkan->at("is_cpu").boolean() ? ", which is the host's CPU and not a GPU" : "");
  }
  return parts;
}

Html findings(const std::vector<Finding>& list) {
  if (list.empty()) return html("<p>None.</p>");
  Html items;
  for (const Finding& finding : list) {
    std::vector<std::string> place;
    if (!finding.launch.empty()) place.push_back("launch " + finding.launch);
    if (finding.party)
      place.push_back(fmt::format("hart {} {}", finding.party->hart, finding.party->position()));
    if (finding.harts > 1) place.push_back(fmt::format("{} harts in all", finding.harts));
    items += html("<li><b>{}</b> {}<p>{}</p></li>\n", finding.kind, finding.message,
                  fmt::format("{}", fmt::join(place, ", ")));
  }
  return html("<ul>{}</ul>", items);
}

Html facts(const std::vector<std::string_view>& titles, const Html& rows) {
  return rows.markup.empty() ? absent("This result does not say.") : table(titles, rows);
}

Html whose_kernels(const Summary& summary) {
  Html rows;
  for (const workloads::JsonField& file : fields::list_or_nothing(summary.root, "kernel_files")) {
    const auto cell = [&](const char* key) { return fields::name_or_nothing(file, key); };
    rows += row(cell("name"), cell("origin"), cell("compiler"), cell("sha256"));
  }
  return facts({"kernel", "origin", "compiler", "SHA-256"}, rows);
}

Html origins(const Summary& summary) {
  Html rows;
  for (const fields::ProvenanceEntry& entry : fields::read_provenance(summary.root))
    rows += row(entry.what, entry.text);
  for (const auto& [what, key] : {std::pair{"trace", "trace_sha256"}, {"model file", "model_sha256"}}) {
    if (!summary.text(key).empty()) rows += row(what, summary.text(key));
  }
  return facts({"", ""}, rows);
}

Html section(std::string_view id, std::string_view title, const Html& body) {
  return html("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

}  // namespace

std::string bytes_text(double bytes) {
  constexpr double kStep = 1000;
  if (bytes < kStep) return fmt::format("{:.0f} B", bytes);
  for (const std::string_view unit : {"kB", "MB"}) {
    bytes /= kStep;
    if (bytes < kStep) return fmt::format("{:.1f} {}", bytes, unit);
  }
  return fmt::format("{:.1f} GB", bytes / kStep);
}

Html report_page(const workloads::JsonField& root, const std::string& file) {
  const Summary summary(root, file);
  Html figures;
  const auto add_if_any = [&](std::string_view id, std::string_view title, const Html& body) {
    if (!body.markup.empty()) figures += section(id, title, body);
  };
  add_if_any("advice", "Advice, by the most that it could gain", advice_list(root));
  figures += section("time", "Where the time goes", time_by_kernel(summary));
  figures += section("stalls", "Stall causes by kernel", stall_causes(summary));
  add_if_any("launches", "Launches", launch_rows(summary));
  add_if_any("source", "Source on the critical path", source_listing(summary));
  add_if_any("load", "Load over time", load_maps(root));
  figures += section("mesh", "Load on the mesh", mesh_load(summary));
  figures += section("roofline", "Roofline", roofline(summary));
  figures += section("host", "Chip against host", against_host(summary));
  figures += section("memory", "Memory by level", memory_levels(summary));
  figures += section("elfs", "Whose kernels ran", whose_kernels(summary));
  figures += section("provenance", "Provenance", origins(summary));
  if (!summary.notes.empty()) figures += section("notes", "Notes from --check", findings(summary.notes));
  // Findings make the figures doubtful, so they come first.
  Html list = summary.checked || !summary.findings.empty() ? findings(summary.findings) : Html();
  if (!summary.checked) {
    list += absent("Coherence was not checked. That takes a timed run with --check.");
  }
  const Html found = section("findings", "Findings", list);
  const Html sections =
      summary.findings.empty() ? html("{}{}", figures, found) : html("{}{}", found, figures);
  return whole_page(summary.name, html("{}<main>\n{}</main>", headline(summary), sections));
}

}  // namespace etsim::sim
