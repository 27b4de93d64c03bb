#include "sim/run/passes.hpp"

#include <fmt/core.h>

#include "sim/options/configuration.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {

void Passes::launched(runtime::Device& /*device*/, const runtime::LaunchRequest& /*request*/,
                      const runtime::LaunchRecord& record, const runtime::Changes& /*changes*/) {
  if (passes_.empty() || passes_.back().bytes_read_back != 0)
    passes_.push_back({bench_.launches().size() - 1, 0, Totals()});
  passes_.back().sum += record;
}

void Passes::read(uint64_t /*address*/, std::span<const std::byte> bytes) {
  if (!passes_.empty()) passes_.back().bytes_read_back += bytes.size();
}

boost::json::array Passes::to_json() const {
  boost::json::array list;
  for (const Pass& pass : passes_) {
    boost::json::object entry{{"first_launch", pass.first_launch},
                              {"launches", pass.sum.launches},
                              {"bytes_read_back", pass.bytes_read_back}};
    bench_.writer.add_costs(entry, pass.sum);
    list.push_back(std::move(entry));
  }
  return list;
}

std::string Passes::table() const {
  constexpr size_t kMostShown = 10;
  TextTable table(
      {{"pass"}, {"launches"}, {"kernel cycles"}, {"launch cycles"}, {"simulated time"}, {"passes/s"}});
  for (size_t i = passes_.size() - std::min(passes_.size(), kMostShown); i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const double seconds = seconds_of(pass.sum.cycles(), bench_.writer.config);
    table.add({fmt::format("{} of {}", i + 1, passes_.size()), grouped(pass.sum.launches),
               grouped(pass.sum.kernel_cycles), grouped(pass.sum.launch_cycles), with_prefix(seconds, "s"),
               fmt::format("{:.2f}", 1 / seconds)});
  }
  return table.text();
}

}  // namespace etsim::sim
