#include "sim/run/program_report.hpp"

#include <fmt/format.h>

#include "sim/options/configuration.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {

ProgramReport::ProgramReport(Bench& bench) : bench_(bench) {
  bench.add_log(passes_);
  bench.add_log(tokens_);
}

void ProgramReport::add_to(boost::json::object& fields) const {
  const TokenFigures figures = tokens_.figures();
  fields["passes"] = passes_.to_json();
  const runtime::HostCopies& copies = bench_.launcher().device().host_copies();
  fields["host_copies"] = {
      {"count", copies.count}, {"bytes_in", copies.bytes_in}, {"bytes_out", copies.bytes_out}};
  if (is_timed()) {
    fields["host_copies"].as_object()["cycles"] = copies.cycles;
    fields["host_cycles"] = figures.host_cycles;
  }
  for (const auto& [key, speed] : {std::pair{"prompt", figures.prompt}, {"decode", figures.decode}}) {
    if (speed.tokens == 0) continue;
    boost::json::object entry{{"tokens", speed.tokens}, {"batches", speed.batches}};
    if (is_timed()) {
      entry["cycles"] = speed.cycles;
      const double per_second = speed.tokens / seconds_of(speed.cycles, bench_.writer.config);
      entry["tokens_per_second"] = per_second;
      fields["tokens_per_second"] = per_second;
    }
    fields[key] = std::move(entry);
  }
  boost::json::array& fallbacks = fields["cpu_fallbacks"].emplace_array();
  for (const auto& [tensors, after, count] : figures.fallbacks)
    fallbacks.push_back(boost::json::object{{"tensors", tensors}, {"after", after}, {"count", count}});
}

void ProgramReport::print() const {
  const TokenFigures figures = tokens_.figures();
  if (is_timed() && figures.decode.tokens + figures.prompt.tokens == 0) fmt::print("{}", passes_.table());
  for (const auto& [title, speed] : {std::pair{"Prompt:", figures.prompt}, {"Decode:", figures.decode}}) {
    if (speed.tokens == 0 || !is_timed()) continue;
    fmt::print("{:<15}{}{:.2f} simulated tokens/s over {} token{}, with copies and waits{}\n", title,
               figures.fallbacks.empty() ? "" : "at most ",
               speed.tokens / seconds_of(speed.cycles, bench_.writer.config), grouped(speed.tokens),
               speed.tokens == 1 ? "" : "s",
               figures.fallbacks.empty() ? "" : "; the CPU's time is not in it");
  }
  for (const auto& [tensors, after, count] : figures.fallbacks) {
    fmt::print("On the CPU:    {} x {}{}\n", count, tensors.empty() ? "what comes" : tensors,
               after.empty() ? "" : (tensors.empty() ? " after " : ", after ") + after);
  }
}

std::string describe_evidence(const Totals& all) {
  std::vector<std::string> parts;
  for (const auto& [count, evidence] : {std::pair{all.validated_launches, "against the host's SIMD kernels"},
                                        {all.replayed_launches, "against the recording"},
                                        {all.unjudged_launches(), "unchecked"}}) {
    if (count != 0) parts.push_back(fmt::format("{} {}", grouped(count), evidence));
  }
  return fmt::format("of {} launch{}, {}", grouped(all.launches), all.launches == 1 ? "" : "es",
                     fmt::join(parts, ", "));
}

}  // namespace etsim::sim
