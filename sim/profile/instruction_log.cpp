// One hart's instructions, a line for each, with what it waited for.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sim/profile/history_writer.hpp"
#include "soc/isa/operands.hpp"

namespace etsim::sim {
namespace {

// Lanes hold integers and halves too, and those are no normal floats.
std::string lane_text(uint32_t bits) {
  const auto value = std::bit_cast<float>(bits);
  return std::isnormal(value) || std::isinf(value) || bits == 0 ? fmt::to_string(value)
                                                                : fmt::format("{:#x}", bits);
}

std::string result_of(const Step& step, const HartHistory& history) {
  const unsigned slot = step.result_slot;
  if (slot == 0) return "";
  if (slot < isa::kFloatSlots) return fmt::format("{}={:#x}", isa::kIntegerNames[slot], step.result);
  if (slot >= isa::kMaskSlots) return fmt::format("m{}={:#x}", slot - isa::kMaskSlots, step.result);
  std::array<std::string, isa::kLanes> lanes;
  std::ranges::transform(history.vectors[step.result], lanes.begin(), lane_text);
  return fmt::format("{}={}", isa::kFloatNames[slot - isa::kFloatSlots],
                     step.is_packed ? fmt::format("[{}]", fmt::join(lanes, " ")) : lanes[0]);
}

class InstructionLog final : public HistoryWriter {
 public:
  explicit InstructionLog(unsigned hart) : hart_(hart) {}

  void add(const ObservedLaunch& launch) override {
    if (cut_short_) return;
    const HartHistory& history = launch.recording.histories.at(hart_);
    text_ += fmt::format("# launch {}, kernel {}, hart {}\n", launch.name, launch.code->kernel(), hart_);
    text_ += fmt::format(kRow, "#  cycle", "pc", "instruction", "result", "source", "cycles waited");
    std::vector<std::string> waits;
    for (const Step& step : history.steps) {
      if (step.cause == soc::Cause::finished) break;
      if (step.cause != soc::Cause::issued) {
        waits.push_back(fmt::format("{} {}", name_of(step.cause), step.until - step.from));
      } else if (text_.size() < kMostBytes) {
        add_row(std::to_string(step.from), launch.code->at(step.pc), step.pc, result_of(step, history),
                std::exchange(waits, {}));
      } else {
        cut_short_ = true;
        return;
      }
    }
    cut_short_ = history.cut_short;
    // A hart that hangs or traps ends in front of an instruction.
    if (!waits.empty() && !cut_short_)
      add_row("never", launch.code->at(last_wait(history).pc), last_wait(history).pc, "", waits);
  }

  std::string text() const override { return cut_short_ ? text_ + "# cut short\n" : text_; }

 private:
  static constexpr size_t kMostBytes = size_t{64} << 20;
  static constexpr std::string_view kRow = "{:>8}  {:<10}  {:<36}  {:<22}  {:<40}  {}\n";

  static const Step& last_wait(const HartHistory& history) {
    const bool ends_finished = history.steps.back().cause == soc::Cause::finished;
    return history.steps[history.steps.size() - (ends_finished ? 2 : 1)];
  }

  void add_row(const std::string& cycle, const runtime::CodePlace& place, uint64_t pc,
               const std::string& result, const std::vector<std::string>& waits) {
    const std::string row = fmt::format(kRow, cycle, fmt::format("{:x}", pc), place.instruction, result,
                                        place.source(), fmt::join(waits, ", "));
    text_.append(row, 0, row.find_last_not_of(" \n") + 1) += '\n';
  }

  unsigned hart_;
  std::string text_;
};

}  // namespace

std::unique_ptr<HistoryWriter> make_instruction_log(unsigned hart) {
  return std::make_unique<InstructionLog>(hart);
}

}  // namespace etsim::sim
