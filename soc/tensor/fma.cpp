#include <algorithm>
#include <bit>

#include "soc/isa/csr.hpp"
#include "soc/isa/host_simd.hpp"
#include "soc/isa/softfloat.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc::tensor {
namespace {

using isa::bit;
using isa::bits;
using isa::kLanes;
using isa::Vector;

// One word of A times eight words of B, for one register of C.
struct Step {
  uint32_t a;
  Vector b;
  unsigned lanes;
  bool overwrites;
};

Vector widen_byte(Vector words, unsigned byte, bool is_unsigned) {
  const Vector top = words << (24 - 8 * byte);
  return is_unsigned ? top >> 24 : (Vector)((isa::SignedVector)top >> 24);
}

Vector int8_step(const Fma& fma, const Step& step, Vector c) {
  if (step.overwrites) c = Vector{};
  for (unsigned byte = 0; byte < 4; ++byte) {
    c += widen_byte(isa::broadcast(step.a), byte, fma.a_unsigned) * widen_byte(step.b, byte, fma.b_unsigned);
  }
  return c;
}

// An accumulating step skips zero words, so that zero times infinity leaves C alone.
void float_step(const Fma& fma, const Step& step, Vector& c, uint32_t& flags, bool on_host) {
  if (!step.overwrites && step.a == 0) return;
  unsigned lanes = step.lanes;
  if constexpr (isa::simd::kAvailable) {
    if (on_host && fma.element == Element::fp16) {
      if (!step.overwrites) lanes = half_dot_lanes(step.a, step.b, c, lanes);
    } else if (on_host) {
      const Vector a = isa::broadcast(step.a);
      const auto skipped = (Vector)(step.b == 0);
      const Vector sum = step.overwrites ? isa::simd::multiply(a, step.b)
                                         : (isa::simd::multiply_add(a, step.b, c) & ~skipped) | (c & skipped);
      return isa::write_lanes(c, sum, step.lanes);
    }
  }
  const isa::fp::Environment env{fma.rounding, flags};
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned e = std::countr_zero(lanes);
    if (!step.overwrites && step.b[e] == 0) continue;
    if (fma.element == Element::fp16) {
      const uint32_t sum = c[e];
      c[e] = half_dot(step.a, step.b[e], step.overwrites ? std::nullopt : std::optional(sum), flags);
    } else {
      c[e] = step.overwrites ? isa::fp::multiply(step.a, step.b[e], env)
                             : isa::fp::multiply_add(step.a, step.b[e], c[e], env);
    }
  }
}

}  // namespace

Fma::Fma(uint64_t value, const isa::HartState& hart)
    : row_mask(bit(value, 63) ? hart.tensor_mask : 0xffff),
      element(static_cast<Element>(bits(value, 3, 1))),
      rounding(hart.frm),
      columns(4 * (bits(value, 56, 55) + 1)),
      rows(bits(value, 54, 51) + 1),
      steps(bits(value, 50, 47) + 1),
      first_word(bits(value, 46, 43)),
      a_line(bits(value, 9, 4)),
      b_line(bits(value, 17, 12)),
      to_registers(bit(value, 23)),
      a_unsigned(bit(value, 21)),
      b_unsigned(bit(value, 22)),
      b_in_ten_b(bit(value, 20)),
      overwrite(bit(value, 0)) {}

bool Fma::is_legal() const {
  if (element == Element::fp32) return rounding <= isa::fp::kNearestAway;
  return element == Element::fp16 || element == Element::int8;
}

uint16_t Fma::error(bool scratchpad_enabled, unsigned ten_b_lines) const {
  const bool paired = ten_b_lines == (b_in_ten_b ? steps : 0);
  return (paired ? 0 : isa::kBadPairing) | (scratchpad_enabled ? 0 : isa::kScratchpadOff);
}

uint64_t Fma::multiply_adds() const {
  const unsigned per_word = static_cast<unsigned>(element) + 1;
  return uint64_t{columns} * steps * per_word * std::popcount(bits(row_mask, rows - 1, 0));
}

Counter Fma::counter() const {
  if (element == Element::int8) return Counter::tensor_int8_macs;
  return element == Element::fp16 ? Counter::tensor_fp16_macs : Counter::tensor_fp32_macs;
}

void Fma::execute(isa::HartState& hart, Storage& storage, const TenB& ten_b, bool ignore_flags) const {
  const bool on_host = ignore_flags && (element == Element::fp16 || rounding == isa::fp::kNearestEven);
  for (unsigned k = 0; k < steps; ++k) {
    const Line& b = b_in_ten_b ? ten_b[k] : storage.scratchpad[(b_line + k) % kScratchpadLines];
    for (unsigned row = 0; row < rows; ++row) {
      const Line& a = storage.scratchpad[(a_line + row) % kScratchpadLines];
      for (unsigned half = 0; half * kLanes < columns; ++half) {
        const unsigned number = 2 * row + half;
        const unsigned lanes = (1U << std::min(kLanes, columns - half * kLanes)) - 1;
        const uint32_t word = bit(row_mask, row) ? a.element<uint32_t>((first_word + k) % 16) : 0;
        const Step step{word, b.element<Vector>(half), lanes, overwrite && k == 0};
        if (element == Element::int8) {
          Vector& sum = to_registers && k + 1 == steps ? hart.f[number] : storage.ten_c[number];
          isa::write_lanes(sum, int8_step(*this, step, storage.ten_c[number]), lanes);
        } else if (bit(row_mask, row)) {
          float_step(*this, step, hart.f[number], hart.fflags, on_host);
        } else if (step.overwrites) {
          isa::write_lanes(hart.f[number], Vector{}, lanes);
        }
      }
    }
  }
}

}  // namespace etsim::soc::tensor
