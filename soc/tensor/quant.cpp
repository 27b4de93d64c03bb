#include <algorithm>

#include "soc/isa/csr.hpp"
#include "soc/isa/softfloat.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc::tensor {
namespace {

using isa::bits;
namespace fp = isa::fp;

enum Function : uint8_t {
  kStop,
  kToFloat,
  kToInteger,
  kRelu,
  kAddByColumn,
  kAddByRow,
  kScaleByColumn,
  kScaleByRow,
  kSaturateSigned,
  kSaturateUnsigned,
  kPack,
};

bool reads_line(uint8_t function) { return function >= kAddByColumn && function <= kScaleByRow; }

uint32_t transform(uint8_t function, uint32_t value, uint32_t by_column, uint32_t by_row,
                   fp::Environment env) {
  const auto integer = static_cast<int32_t>(value);
  switch (function) {
    case kToFloat: return fp::from_signed(value, env);
    case kToInteger: return fp::to_signed(value, env);
    case kRelu: return std::max(integer, 0);
    case kAddByColumn: return value + by_column;
    case kAddByRow: return value + by_row;
    case kScaleByColumn: return fp::multiply(value, by_column, env);
    case kScaleByRow: return fp::multiply(value, by_row, env);
    case kSaturateSigned: return std::clamp(integer, -128, 127) & 0xff;
    default: return std::clamp(integer, 0, 255);
  }
}

}  // namespace

Quant::Quant(uint64_t value, const isa::HartState& hart)
    : rounding(hart.frm),
      first_register(bits(value, 61, 57)),
      columns(4 * (bits(value, 56, 55) + 1)),
      rows(bits(value, 54, 51) + 1),
      line(bits(value, 50, 45)) {
  for (; steps < kMaxSteps && (value & 15) != kStop; value >>= 4) functions[steps++] = value & 15;
}

bool Quant::is_legal() const { return rounding <= fp::kNearestAway && std::ranges::max(functions) <= kPack; }

uint16_t Quant::error(bool scratchpad_enabled) const {
  return !scratchpad_enabled && std::ranges::any_of(functions, reads_line) ? isa::kScratchpadOff : 0;
}

void Quant::execute(isa::HartState& hart, const Scratchpad& scratchpad) const {
  unsigned next_line = line;
  for (unsigned step = 0; step < steps; ++step) {
    const uint8_t function = functions[step];
    const Line& operands = scratchpad[next_line % kScratchpadLines];
    for (unsigned row = 0; row < rows; ++row) {
      for (unsigned column = 0; column < columns; ++column) {
        isa::Vector& source = hart.f[(first_register + 2 * row + column / isa::kLanes) % 32];
        const uint32_t value = source[column % isa::kLanes];
        if (function == kPack) {
          std::memcpy(reinterpret_cast<std::byte*>(&hart.f[(first_register + 2 * row) % 32]) + column, &value,
                      1);
        } else {
          source[column % isa::kLanes] = transform(function, value, operands.element<uint32_t>(column),
                                                   operands.element<uint32_t>(row), {rounding, hart.fflags});
        }
      }
    }
    if (reads_line(function)) ++next_line;
  }
}

}  // namespace etsim::soc::tensor
