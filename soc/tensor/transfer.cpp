// Tensor loads, stores and messages.
#include <algorithm>

#include "soc/isa/csr.hpp"
#include "soc/isa/softfloat.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc::tensor {
namespace {

using isa::bit;
using isa::bits;
using isa::sign_extend;

constexpr unsigned kStrideRegister = 31;

unsigned element_bytes(Transform transform) { return 1U << ((static_cast<unsigned>(transform) & 3) - 1); }
bool interleaves(Transform transform) {
  return transform == Transform::interleave8 || transform == Transform::interleave16;
}

bool is_reserved(Transform transform) {
  return transform > Transform::interleave16 && transform < Transform::transpose8;
}

enum ReduceFunction : uint8_t {
  kFloatAdd = 0,
  kFloatMax = 2,
  kFloatMin = 3,
  kAdd = 4,
  kMax = 6,
  kMin = 7,
  kMove = 8
};

uint32_t combine(uint8_t function, uint32_t received, uint32_t own, isa::fp::Environment env) {
  switch (function) {
    case kFloatAdd: return isa::fp::add(received, own, env);
    case kFloatMax: return isa::fp::maximum(received, own, env);
    case kFloatMin: return isa::fp::minimum(received, own, env);
    case kAdd: return received + own;
    case kMax: return std::max<int32_t>(received, own);
    case kMin: return std::min<int32_t>(received, own);
    default: return received;
  }
}

}  // namespace

Load::Load(uint64_t value, const isa::HartState& hart)
    : address(line_of(sign_extend(value, 48))),
      stride(line_of(sign_extend(hart.x[kStrideRegister], 48))),
      row_mask(bit(value, 63) && !bit(value, 52) ? hart.tensor_mask : 0xffff),
      transform(static_cast<Transform>(bit(value, 52) ? 0 : bits(value, 61, 59))),
      first_line(bits(value, 58, 53)),
      offset(bits(value, 5, 4)),
      lines(bits(value, 3, 0) + 1),
      id(hart.x[kStrideRegister] & 1),
      cooperative(bit(value, 62)),
      to_ten_b(bit(value, 52)) {}

uint16_t Load::error(bool scratchpad_enabled) const {
  if (!scratchpad_enabled) return isa::kScratchpadOff;
  return is_reserved(transform) ? isa::kBadTransform : 0;
}

unsigned Load::sources() const {
  if (is_reserved(transform)) return 0;
  if (transform == Transform::plain) return lines;
  return (interleaves(transform) ? 4 * lines : kLineBytes) / element_bytes(transform);
}

bool Load::needs(unsigned source) const {
  if (transform == Transform::plain) return bit(row_mask, source);
  return !interleaves(transform) || bit(row_mask, source * element_bytes(transform) / 4);
}

void Load::place(unsigned source, const Line& data, Scratchpad& scratchpad) const {
  const auto line = [&](unsigned row) -> Line& { return scratchpad[(first_line + row) % kScratchpadLines]; };
  if (transform == Transform::plain) {
    line(source) = data;
    return;
  }
  // Either way the source gives 16 elements, from the quarter or half that the offset chooses.
  const unsigned size = element_bytes(transform);
  const std::byte* from = data.at(16 * (offset & ~(size - 1)));
  for (unsigned e = 0; e < kMaxRows; ++e) {
    if (interleaves(transform)) {
      std::memcpy(line(source * size / 4).at(4 * e + source * size % 4), from + e * size, size);
    } else if (e < lines && bit(row_mask, e)) {
      std::memcpy(line(e).at(source * size), from + e * size, size);
    }
  }
}

Store::Store(uint64_t value, const isa::HartState& hart)
    : step(bits(value, 63, 62) + 1), rows(bits(value, 54, 51) + 1), from_scratchpad(bit(value, 48)) {
  const uint64_t alignment = from_scratchpad ? ~uint64_t{63} : ~uint64_t{15};
  address = sign_extend(value, 48) & alignment;
  stride = sign_extend(hart.x[kStrideRegister], 48) & alignment;
  first = from_scratchpad ? bits(value, 61, 56) : bits(value, 61, 57);
  row_bytes = from_scratchpad ? kLineBytes : 16 * (bits(value, 56, 55) + 1);
  cooperating = from_scratchpad ? 1 : bits(value, 50, 49) + 1;
}

uint16_t Store::error(bool scratchpad_enabled) const {
  if (from_scratchpad) return scratchpad_enabled ? 0 : isa::kScratchpadOff;
  return row_bytes == 48 || cooperating == 3 || row_bytes * cooperating > kLineBytes ? isa::kBadStoreSize : 0;
}

uint64_t Store::read_row(unsigned row, const isa::HartState& hart, const Scratchpad& scratchpad,
                         Line& line) const {
  if (from_scratchpad) {
    line = scratchpad[(first + row * step) % kScratchpadLines];
    return kWholeLine;
  }
  const unsigned registers = row_bytes > isa::kVectorBytes ? 2 : 1;
  for (unsigned part = 0; part < registers; ++part) {
    std::memcpy(line.at(address_of(row) + part * isa::kVectorBytes),
                &hart.f[(first + (row * registers + part) * step) % 32], row_bytes / registers);
  }
  return byte_mask(address_of(row), row_bytes);
}

Reduce::Reduce(uint64_t value, const isa::HartState& hart)
    : function(bits(value, 27, 24)),
      rounding(hart.frm),
      first_register(bits(value, 61, 57)),
      count(bits(value, 22, 16)),
      in_tree(bit(value, 1)) {
  const unsigned minion = hart.id / kHartsPerMinion;
  const bool towards_lower = bit(value, 0);  // a receive, or a reduce
  legal = (value & 3) == 0 || function != kFloatAdd || rounding <= isa::fp::kNearestAway;
  if (in_tree) {
    const unsigned distance = 1U << bits(value, 6, 3);
    if (minion % distance != 0) return;
    partner = minion ^ distance;
    role = (partner > minion) == towards_lower ? Role::receive : Role::send;
  } else {
    partner = bits(value, 15, 3);
    role = towards_lower ? Role::receive : Role::send;
  }
  const bool reserved = function == 1 || function == 5 || function > kMove;
  malformed = partner == minion || (role == Role::receive && reserved);
  if (malformed || count == 0) role = Role::none;
}

bool Reduce::overwrites() const { return role == Role::receive && function == kMove; }

void Reduce::receive(unsigned index, const isa::Vector& data, isa::HartState& hart) const {
  isa::Vector& own = hart.f[register_number(index)];
  for (unsigned e = 0; e < isa::kLanes; ++e)
    own[e] = combine(function, data[e], own[e], {rounding, hart.fflags});
}

}  // namespace etsim::soc::tensor
