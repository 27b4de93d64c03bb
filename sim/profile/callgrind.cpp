// The profile in the format of valgrind.org/docs/manual/cl-format.html.
#include <fmt/format.h>

#include "sim/profile/profile.hpp"

namespace etsim::sim {
namespace {

// `finished` belongs to no instruction.
template <class Value>
std::string events(const std::array<Value, kCauses>& by_cause) {
  std::vector<Value> kept(by_cause.begin(), by_cause.end());
  kept.erase(kept.begin() + static_cast<ptrdiff_t>(soc::Cause::finished));
  return fmt::format("{}", fmt::join(kept, " "));
}

std::string costs(const CauseCycles& cycles) {
  return fmt::format("{} {}", cycles.running(), events(cycles.values));
}

std::string kernel_costs(const KernelProfile& kernel) {
  std::string text = fmt::format("\nob={}\n", kernel.code->kernel());
  const runtime::CodePlace* previous = nullptr;
  for (const auto& [pc, cycles] : kernel.instructions) {
    const runtime::CodePlace& place = kernel.code->at(pc);
    if (previous == nullptr || previous->file != place.file ||
        previous->functions.back() != place.functions.back()) {
      text += fmt::format("fl={}\nfn={}\n", place.file, place.functions.back());
    }
    text += fmt::format("{:#x} {} {}\n", pc, place.line, costs(cycles));
    previous = &place;
  }
  return text;
}

}  // namespace

std::string to_callgrind(const Profile& profile) {
  std::string text = fmt::format(
      "# callgrind format\nversion: 1\ncreator: etsim {}\npositions: instr line\nevents: cycles {}\nsummary: "
      "{}\n",
      ETSIM_VERSION, events(soc::kCauseNames), costs(profile.usage.causes));
  for (const auto& [name, kernel] : profile.kernels) text += kernel_costs(kernel);
  return text;
}

}  // namespace etsim::sim
