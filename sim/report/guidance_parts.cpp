#include "sim/report/guidance_parts.hpp"

#include "sim/profile/cause_cycles.hpp"
#include "sim/report/parts.hpp"
#include "sim/result/limiter.hpp"
#include "sim/result/result_fields.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

using namespace fields;

std::vector<JsonField> of_profile(const JsonField& root, std::string_view key) {
  const std::optional<JsonField> profile = root.find("profile");
  return profile ? list_or_nothing(*profile, key) : std::vector<JsonField>();
}

Html folded(bool is_open, const std::string& title, const Html& body) {
  return html("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "", title, body);
}

// Time runs to the right. Neighbours of one shade are one rectangle.
Html heat_map(std::string_view title, const JsonField& rows) {
  constexpr size_t kMostIntervals = 1000;
  constexpr int64_t kShades = 10;
  Html cells;
  size_t y = 0;
  size_t width = 1;
  for (const auto& [label, row] : rows.members()) {
    std::vector<int64_t> shades;
    for (const JsonField& load : row.elements(0, kMostIntervals))
      shades.push_back((load.integer(0, 100) + kShades / 2) / kShades);
    Html runs;
    for (size_t x = 0, end = 0; x < shades.size(); x = end) {
      while (end < shades.size() && shades[end] == shades[x]) ++end;
      if (shades[x] != 0)
        runs += html(R"(<path d="M{} {}h{}v1H{}" opacity="{}%"/>)", x, y, end - x, x, kShades * shades[x]);
    }
    cells += html("<g><title>{}</title>{}</g>", printable(label), runs);
    width = std::max(width, shades.size());
    ++y;
  }
  return html(
      R"(<figure><svg viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg><figcaption>{}</figcaption></figure>)",
      width, std::max<size_t>(y, 1), cells, title);
}

}  // namespace

Html advice_list(const JsonField& root) {
  Html items;
  for (const JsonField& advice : of_profile(root, "advice")) {
    const std::string kernel = name(advice.at("kernel"));
    const uint64_t launches = advice.at("launches").integer(1, INT64_MAX);
    Html places;
    for (const JsonField& place : list_or_nothing(advice, "places"))
      places += html("<br><code>{}</code>", name(place));
    items += html("<li><b>Up to {:.1f}%: {} in {}.</b> {}.<p>{} of {} cycles a launch, in {}{}.{}</p></li>\n",
                  real(advice.at("gain_percent")), name(advice.at("limiter")),
                  kernel.empty() ? "all kernels" : kernel, name(advice.at("cure")),
                  grouped(count(advice.at("gain_cycles")) / launches),
                  grouped(count(advice.at("cycles")) / launches), grouped(launches),
                  advice.at("simulated").boolean() ? "; simulated without that limit"
                  : kernel.empty()                 ? ""
                                                   : "; from the critical path",
                  places);
  }
  Html all = items.markup.empty() ? Html() : html("<ol>{}</ol>", items);
  for (const JsonField& limited : of_profile(root, "at_limit")) {
    all +=
        html("<p><b>Leave alone:</b> {} is at the hardware's limit ({}) in {} of its launches.</p>",
             name(limited.at("kernel")), name(limited.at("limiter")), grouped(count(limited.at("launches"))));
  }
  return all;
}

Html launch_rows(const Result& result) {
  constexpr size_t kMostRows = 2000;  // a program's last passes
  if (!result.timed() || result.launches.empty()) return {};
  const auto shown = std::span(result.launches).last(std::min(result.launches.size(), kMostRows));
  int64_t longest = 0;
  for (const Result::Launch& launch : shown) longest = std::max(longest, launch.cost.cycles);
  Html rows;
  for (const Result::Launch& launch : shown) {
    Html segments;
    for (const auto& [limiter, cycles] : launch.cost.path) {
      const bool is_known = std::ranges::count(kLimiterNames, limiter) != 0;
      segments += segment(is_known ? "by-" + limiter : "kernel", fraction(cycles, longest),
                          fmt::format("{} {}", limiter, grouped(cycles)));
    }
    if (launch.cost.path.empty()) segments = segment("kernel", fraction(launch.cost.cycles, longest), "");
    rows += html("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n", launch.name,
                 launch.kernel, grouped(launch.cost.cycles), launch.limiter, bar(segments));
  }
  Html legend;
  for (const std::string_view limiter : kLimiterNames) {
    if (result.total.path.contains(std::string(limiter)))
      legend += html(R"(<span><i class="by-{0}"></i>{0}</span>)", limiter);
  }
  return html(
      R"(<div class="scrolls">{}</div><p class="legend">{}</p><p>{}</p>)",
      whole_table(html("<th>launch</th><th>kernel</th><th>cycles</th><th>limiter</th><th></th>"), rows),
      legend,
      shown.size() < result.launches.size() ? fmt::format("These are the last {}.", shown.size()) : "");
}

Html source_listing(const Result& result) {
  std::map<std::string, int64_t> cycles;
  for (const Result::HotLine& line : result.hot_lines) cycles[line.kernel] += line.cycles;
  std::multimap<int64_t, std::string, std::greater<>> kernels;
  for (const auto& [kernel, sum] : cycles) kernels.emplace(sum, kernel);
  Html all;
  for (const auto& [sum, kernel] : kernels) {
    Html rows;
    for (const Result::HotLine& line : result.hot_lines) {
      if (line.kernel != kernel) continue;
      Html source = html("<small>{}</small><code>{}</code>", line.source, line.text);
      if (!line.caller.empty())
        source += html("<small>from {}</small><code>{}</code>", line.caller, line.caller_text);
      Html instructions;
      for (const auto& [address, text, stalls] : line.instructions)
        instructions +=
            html(R"(<div title="{}"><code>{}</code> <small>{}</small></div>)", address, text, stalls);
      rows += html(R"(<div class="line"><b>{}</b><div>{}</div><div>{}</div></div>)",
                   percent(fraction(line.cycles, sum)), source, instructions);
    }
    all += folded(all.markup.empty(), kernel, html(R"(<div class="scrolls">{}</div>)", rows));
  }
  if (!kernels.empty())
    all += html("<p>Shares are of the kernel's critical path. Stalls are those of all profiled harts.</p>");
  return all;
}

Html load_maps(const JsonField& root) {
  std::multimap<uint64_t, JsonField, std::greater<>> kernels;
  for (const JsonField& kernel : of_profile(root, "kernels")) {
    if (kernel.find("load")) kernels.emplace(count(kernel.at("cycles")), kernel);
  }
  Html all;
  for (const auto& [cycles, kernel] : kernels) {
    const JsonField load = kernel.at("load");
    all += folded(
        all.markup.empty(),
        fmt::format("{}, from cycle {} of its longest launch", name(kernel.at("kernel")),
                    grouped(count(load.at("from_cycle")))),
        html(R"(<div class="maps">{}{}{}</div>)", heat_map("Each shire's busiest bank", load.at("banks")),
             heat_map("The busiest links", load.at("links")),
             heat_map("DRAM's channels", load.at("channels"))));
  }
  if (!kernels.empty())
    all += html("<p>Time runs to the right, and dark is busy. A slanting streak is a convoy of harts.</p>");
  return all;
}

}  // namespace etsim::sim
