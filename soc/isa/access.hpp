// The register side of memory instructions: where they point, and how bytes and registers correspond.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "soc/isa/bytes.hpp"
#include "soc/isa/host_simd.hpp"
#include "soc/isa/instruction.hpp"

namespace etsim::isa {

// What an access takes from the registers at issue, apart from store data.
struct Target {
  uint64_t address = 0;  // of the first of `span_bytes`
  uint64_t indices = 0;  // Shape::block
  uint32_t skew = 0;     // Shape::block: the address's low bits, which rotate the indices
  uint32_t lanes = 0;    // m0, or for Shape::lanes the one lane
};

inline Target target_of(const HartState& hart, const Instruction& in) {
  if (in.memory.shape != Shape::block) return {hart.x[in.rs1] + in.immediate, 0, 0, hart.m[0]};
  const uint64_t base = hart.x[in.rs2];
  return {base & ~uint64_t{31}, hart.x[in.rs1], static_cast<uint32_t>(base & 31), hart.m[0]};
}

inline Target target_of_lane(const HartState& hart, const Instruction& in, unsigned lane) {
  return {hart.x[in.rs2] + static_cast<int32_t>(hart.f[in.rs1][lane]), 0, 0, lane};
}

// The byte offset of each lane's element within the block.
inline Vector block_offsets(const Instruction& in, const Target& target) {
  const unsigned size = in.memory.element_bytes;
  const unsigned log_size = size / 2;
  const unsigned width = 5 - log_size;
  const auto low = static_cast<uint32_t>(target.indices);
  const auto high = static_cast<uint32_t>(target.indices >> 4 * width);
  const Vector indices =
      Vector{low, low, low, low, high, high, high, high} >> Vector{0, 1, 2, 3, 0, 1, 2, 3} * width;
  return ((indices << log_size) + target.skew) & (kVectorBytes - size);
}

inline Vector pick_words(Vector block, Vector offsets) {
#if ETSIM_HOST_SIMD
  return (Vector)_mm256_permutevar8x32_epi32((__m256i)block, (__m256i)(offsets >> 2));
#else
  Vector words;
  for (unsigned e = 0; e < kLanes; ++e) words[e] = block[offsets[e] / 4 % kLanes];
  return words;
#endif
}

// The aligned elements at these byte offsets, out of the words that hold them.
inline Vector extend_elements(Vector words, Vector offsets, unsigned size) {
  const unsigned spare_bits = 32 - 8 * size;
  return (Vector)((SignedVector)(words << (spare_bits - 8 * (offsets & 3))) >> spare_bits);
}

inline Vector pick_from_block(Vector block, Vector offsets, unsigned size) {
  return extend_elements(pick_words(block, offsets), offsets, size);
}

// Does a whole gather, if all its elements are aligned and lie in the 64 bytes at `address`.
inline bool gather_from_line(HartState& hart, const Instruction& in, uint64_t address,
                             const std::byte* line) {
  const unsigned size = in.memory.element_bytes;
  const Vector offsets = hart.f[in.rs1] + static_cast<uint32_t>(hart.x[in.rs2] - address);
  // The offsets are taken modulo 2^32 here, so far ones are left to the slow way.
  const auto outside = std::bit_cast<std::array<uint64_t, 4>>(offsets & ~(64 - size));
  if ((outside[0] | outside[1] | outside[2] | outside[3]) != 0 ||
      (hart.x[in.rs2] - address + (1U << 30)) >> 31 != 0) {
    return false;
  }
  const auto upper = (Vector)(offsets >= kVectorBytes);
  const Vector words = (pick_words(read_as<Vector>(line), offsets) & ~upper) |
                       (pick_words(read_as<Vector>(line + kVectorBytes), offsets) & upper);
  hart.f[in.rd] = extend_elements(words, offsets, size);
  return true;
}

// Finishes a load or an atomic with the `span_bytes` that it read.
[[gnu::always_inline]] inline void finish_load(HartState& hart, const Instruction& in, const Target& target,
                                               const std::byte* from) {
  const unsigned size = in.memory.element_bytes;
  switch (in.memory.shape) {
    case Shape::signed_integer: hart.x[in.rd] = sign_extend(read_unsigned(from, size), 8 * size); return;
    case Shape::unsigned_integer: hart.x[in.rd] = read_unsigned(from, size); return;
    case Shape::scalar_float: hart.f[in.rd] = Vector{read_as<uint32_t>(from)}; return;
    case Shape::packed: return write_lanes(hart.f[in.rd], read_as<Vector>(from), target.lanes);
    case Shape::whole: hart.f[in.rd] = read_as<Vector>(from); return;
    case Shape::broadcast:
      return write_lanes(hart.f[in.rd], broadcast(read_as<uint32_t>(from)), target.lanes);
    case Shape::block:
      return write_lanes(hart.f[in.rd],
                         pick_from_block(read_as<Vector>(from), block_offsets(in, target), size),
                         target.lanes);
    case Shape::lanes:
      hart.f[in.rd][target.lanes] = static_cast<uint32_t>(sign_extend(read_unsigned(from, size), 8 * size));
  }
}

// Writes a store's data, or an atomic's operand, over the bytes that `bytes_touched` names.
inline void write_store_data(const HartState& hart, const Instruction& in, const Target& target,
                             std::byte* to) {
  const Vector& data = hart.f[in.rs3 % 32];
  const unsigned size = in.memory.element_bytes;
  const auto write = [size](std::byte* at, uint64_t value) {
    switch (size) {
      case 1: std::memcpy(at, &value, 1); break;
      case 2: std::memcpy(at, &value, 2); break;
      case 4: std::memcpy(at, &value, 4); break;
      default: std::memcpy(at, &value, 8);
    }
  };
  switch (in.memory.shape) {
    case Shape::scalar_float: return write(to, data[0]);
    case Shape::lanes: return write(to, data[target.lanes]);
    case Shape::whole: std::memcpy(to, &data, kVectorBytes); return;
    case Shape::packed: {
      auto merged = read_as<Vector>(to);
      write_lanes(merged, data, target.lanes);
      std::memcpy(to, &merged, kVectorBytes);
      return;
    }
    case Shape::block: {
      const Vector offsets = block_offsets(in, target);
      for (unsigned e = 0; e < kLanes; ++e) {
        if (bit(target.lanes, e)) write(to + offsets[e], data[e]);
      }
      return;
    }
    default: return write(to, hart.x[in.rs3]);
  }
}

// Bit i is set if the access reads or writes the byte at `address + i`.
inline uint32_t bytes_touched(const Instruction& in, const Target& target) {
  const Shape shape = in.memory.shape;
  if (shape == Shape::packed || shape == Shape::block) {
    if (shape == Shape::packed && target.lanes == kAllLanes) return ~0U;
    const Vector offsets =
        shape == Shape::block ? block_offsets(in, target) : Vector{0, 4, 8, 12, 16, 20, 24, 28};
    const Vector each = broadcast((1U << in.memory.element_bytes) - 1) << offsets & lane_bits(target.lanes);
    return each[0] | each[1] | each[2] | each[3] | each[4] | each[5] | each[6] | each[7];
  }
  if (shape == Shape::broadcast && target.lanes == 0) return 0;
  return ~0U >> (kVectorBytes - in.span_bytes);
}

// What memory holds after an atomic of `size` bytes. `expected` is for compare and swap.
uint64_t atomic_result(Atomic operation, unsigned size, uint64_t old, uint64_t operand, uint64_t expected);

}  // namespace etsim::isa
