#include "sim/report/page.hpp"

#include "sim/options/configuration.hpp"
#include "sim/report/parts.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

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
  const Summary::Kernel total = summary.total();
  Html figures;
  const auto add = [&](std::string_view name, const std::string& value) {
    figures += html("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  if (summary.timed()) {
    add("Simulated time", with_prefix(seconds_of(total.cycles(), summary.config), "s"));
    add("Simulated cycles", grouped(total.cycles()));
  }
  if (summary.tokens_per_second) add("Simulated tokens/s", fmt::format("{:.1f}", *summary.tokens_per_second));
  add("Instructions", grouped(summary.instructions));
  add("Against the host", !summary.validated ? "not validated" : *summary.validated ? "passed" : "failed");
  if (summary.checked_launches || !summary.findings.empty())
    add("Findings", grouped(summary.findings.size()));
  if (!summary.checked_launches) {
    add("Coherence", "not checked");
  } else if (*summary.checked_launches < total.launches) {
    add("Coherence", fmt::format("checked in {} of {} launches", *summary.checked_launches, total.launches));
  }
  return html(
      "<header><h1>{}</h1><p>Simulated ET-SoC-1, {} shires at {} MHz; {}; {}</p><dl>{}</dl></header>\n",
      summary.title, summary.config.chip.shires, summary.config.clock.minion_mhz, summary.scope, summary.mode,
      figures);
}

Html time_by_kernel(const Summary& summary) {
  if (!summary.timed()) return without_cycles();
  const Summary::Kernel total = summary.total();
  const uint64_t longest = summary.kernels.empty() ? 0 : summary.kernels.front().cycles();
  Html rows;
  for (const Summary::Kernel& kernel : summary.kernels) {
    Html segments =
        segment("kernel", fraction(kernel.kernel_cycles, longest), grouped(kernel.kernel_cycles) + " cycles");
    segments +=
        segment("launch", fraction(kernel.launch_cycles, longest), grouped(kernel.launch_cycles) + " cycles");
    rows +=
        row(kernel.name, kernel.launches, percent(fraction(kernel.cycles(), total.cycles())), bar(segments));
  }
  return html(
      R"({}<p class="legend">{}{}</p>)", table({"kernel", "launches", "share", ""}, rows),
      legend_entry("kernel", "in the kernel, " + percent(fraction(total.kernel_cycles, total.cycles()))),
      legend_entry("launch", "launch cost, " + percent(fraction(total.launch_cycles, total.cycles()))));
}

Html stall_causes(const Summary& summary) {
  if (!summary.profile) return without_profile(summary);
  CauseCycles all;
  Html rows;
  for (const Summary::ProfiledKernel& kernel : summary.profile->kernels) {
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
    return {{"all launches", {summary.counters, summary.total().kernel_cycles, summary.config}}};
  std::vector<RooflinePoint> points;
  points.reserve(summary.profile->kernels.size());
  for (const Summary::ProfiledKernel& kernel : summary.profile->kernels) {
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
    rows += row(point.label, has_place ? std::to_string(drawn.size()) : "none", figures.bound(),
                percent(figures.reached()));
  }
  Html parts =
      drawn.empty()
          ? absent("Nothing here has both arithmetic and DRAM traffic, so there is no point to draw.")
          : roofline_picture(drawn);
  parts += table({"kernel", "point", "nearer limit", "reached"}, rows);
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
  const Summary::Kernel total = summary.total();
  const auto time = [](const std::optional<double>& seconds) {
    return seconds ? with_prefix(*seconds, "s") : "-";
  };
  const auto times = [&](const Summary::Kernel& kernel) {
    return row(
        kernel.name,
        time(summary.timed() ? std::optional(seconds_of(kernel.cycles(), summary.config)) : std::nullopt),
        time(kernel.simd_seconds), time(kernel.vulkan_seconds));
  };
  Html rows;
  for (const Summary::Kernel& kernel : summary.kernels) rows += times(kernel);
  if (summary.kernels.size() > 1) rows += times(total);
  Html parts = table({"kernel", "chip, simulated", "host SIMD", "Vulkan"}, rows);
  parts +=
      html("<p>The chip's time includes the launch cost. The others were measured while validating.</p>");
  if (!total.simd_seconds) parts += absent("Launches that were not validated have no host SIMD time.");
  if (!total.vulkan_seconds) parts += absent("This result lacks Vulkan times.");
  if (summary.vulkan) {
    parts += html("<p>Vulkan ran on {}{}.</p>", summary.vulkan->name,
                  summary.vulkan->is_cpu ? ", which is the host's CPU and not a GPU" : "");
  }
  return parts;
}

Html findings(const std::vector<Summary::Finding>& list) {
  if (list.empty()) return html("<p>None.</p>");
  Html items;
  for (const auto& [kind, place, message] : list) {
    items += html("<li><b>{}</b> {}<p>{}</p></li>\n", kind, message, place);
  }
  return html("<ul>{}</ul>", items);
}

Html facts(const std::vector<std::string_view>& titles, const std::vector<std::vector<std::string>>& list) {
  Html rows;
  for (const std::vector<std::string>& texts : list) {
    Html cells;
    for (const std::string& text : texts) cells += html("<td>{}</td>", text);
    rows += html("<tr>{}</tr>\n", cells);
  }
  return list.empty() ? absent("This result does not say.") : table(titles, rows);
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

Html report_page(const Summary& summary) {
  Html figures = section("time", "Where the time goes", time_by_kernel(summary));
  figures += section("stalls", "Stall causes by kernel", stall_causes(summary));
  figures += section("mesh", "Load on the mesh", mesh_load(summary));
  figures += section("roofline", "Roofline", roofline(summary));
  figures += section("host", "Chip against host", against_host(summary));
  figures += section("memory", "Memory by level", memory_levels(summary));
  figures += section("elfs", "Whose kernels ran",
                     facts({"kernel", "origin", "compiler", "SHA-256"}, summary.kernel_files));
  figures += section("provenance", "Provenance", facts({"", ""}, summary.provenance));
  if (!summary.notes.empty()) figures += section("notes", "Notes from --check", findings(summary.notes));
  // Findings make the figures doubtful, so they come first.
  Html list = summary.checked_launches || !summary.findings.empty() ? findings(summary.findings) : Html();
  if (!summary.checked_launches) {
    list += absent("Coherence was not checked. That takes a timed run with --check.");
  }
  const Html found = section("findings", "Findings", list);
  const Html sections =
      summary.findings.empty() ? html("{}{}", figures, found) : html("{}{}", found, figures);
  return whole_page(summary.title, html("{}<main>\n{}</main>", headline(summary), sections));
}

}  // namespace etsim::sim
