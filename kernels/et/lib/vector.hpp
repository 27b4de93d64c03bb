// The packed instructions, on registers that the compiler does not know about.
//
// A scalar move or a spill zeroes lanes 1 to 7, so vectors cannot be C++ values. The build takes every
// float register but f10-f17 away from the compiler, and a `Vector<N>` names one of those 24. Volatile asm
// statements keep their order. Except where noted, an instruction acts on the lanes of the current mask.
#pragma once

#include "kernels/tensor.hpp"

asm(".include \"et_isa.inc\"");

#define ETSIM_INLINE [[gnu::always_inline]] inline

namespace etsim::kernels::et {

inline constexpr int kLanes = 8;
inline constexpr uint32_t kAllLanes = 0xff;

template <int kNumber>
struct Vector {
  static_assert(kNumber >= 0 && kNumber < 24);
  static constexpr int kRegister = kNumber < 10 ? kNumber : kNumber + 8;
};

// Kernels own vectors 0 to 19. Any function in this folder may overwrite the three scratch vectors.
inline constexpr Vector<20> kScratch0;
inline constexpr Vector<21> kScratch1;
inline constexpr Vector<22> kScratch2;
inline constexpr Vector<23> kLaneNumbers;  // 0 to 7, after prepare_lane_numbers()

#define ETSIM_UNARY(function, mnemonic)                                          \
  template <class D, class A>                                                    \
  ETSIM_INLINE void function(D, A) {                                             \
    asm volatile(mnemonic " f%0, f%1" : : "i"(D::kRegister), "i"(A::kRegister)); \
  }

#define ETSIM_BINARY(function, mnemonic)                                                                 \
  template <class D, class A, class B>                                                                   \
  ETSIM_INLINE void function(D, A, B) {                                                                  \
    asm volatile(mnemonic " f%0, f%1, f%2" : : "i"(D::kRegister), "i"(A::kRegister), "i"(B::kRegister)); \
  }

#define ETSIM_TERNARY(function, mnemonic)                                                       \
  template <class D, class A, class B, class C>                                                 \
  ETSIM_INLINE void function(D, A, B, C) {                                                      \
    asm volatile(mnemonic " f%0, f%1, f%2, f%3"                                                 \
                 :                                                                              \
                 : "i"(D::kRegister), "i"(A::kRegister), "i"(B::kRegister), "i"(C::kRegister)); \
  }

#define ETSIM_IMMEDIATE(function, mnemonic)                                                           \
  template <int kImmediate, class D, class A>                                                         \
  ETSIM_INLINE void function(D, A) {                                                                  \
    asm volatile(mnemonic " f%0, f%1, %2" : : "i"(D::kRegister), "i"(A::kRegister), "i"(kImmediate)); \
  }

// Lane e is at `address + 4e`, plus the immediate.
#define ETSIM_CONSECUTIVE(function, mnemonic)                                                \
  template <int kOffset = 0, class V>                                                        \
  ETSIM_INLINE void function(V, uint64_t address) {                                          \
    asm volatile(mnemonic " f%0, %1(%2)" : : "i"(V::kRegister), "i"(kOffset), "r"(address)); \
  }

// Lane e is at `base` plus the bytes in lane e of the second vector.
#define ETSIM_INDEXED(function, mnemonic)                                                             \
  template <class V, class Offsets>                                                                   \
  ETSIM_INLINE void function(V, Offsets, uint64_t base) {                                             \
    asm volatile(mnemonic " f%0, f%1(%2)" : : "i"(V::kRegister), "i"(Offsets::kRegister), "r"(base)); \
  }

// One access, not eight, but the lanes wrap within the aligned 32 bytes around `base`.
#define ETSIM_WINDOWED(function, mnemonic)                                                \
  template <class V>                                                                      \
  ETSIM_INLINE void function(V, uint64_t indices, uint64_t base) {                        \
    asm volatile(mnemonic " f%0, %1(%2)" : : "i"(V::kRegister), "r"(indices), "r"(base)); \
  }

ETSIM_UNARY(exp2, "fexp.ps")
ETSIM_UNARY(log2, "flog.ps")
ETSIM_UNARY(reciprocal, "frcp.ps")
ETSIM_UNARY(round_to_nearest, "fround.ps")
ETSIM_UNARY(integer_to_float, "fcvt.ps.pw")
ETSIM_UNARY(half_to_float, "fcvt.ps.f16")
ETSIM_UNARY(float_to_half, "fcvt.f16.ps")
ETSIM_BINARY(add, "fadd.ps")
ETSIM_BINARY(subtract, "fsub.ps")
ETSIM_BINARY(multiply, "fmul.ps")
ETSIM_BINARY(minimum, "fmin.ps")
ETSIM_BINARY(maximum, "fmax.ps")
ETSIM_BINARY(copy_sign, "fsgnj.ps")
ETSIM_BINARY(multiply_signs, "fsgnjx.ps")
ETSIM_BINARY(add_integers, "fadd.pi")
ETSIM_BINARY(multiply_integers, "fmul.pi")
ETSIM_BINARY(or_bits, "for.pi")
ETSIM_BINARY(shift_right_by, "fsrl.pi")
ETSIM_TERNARY(multiply_subtract, "fmsub.ps")  // a * b - c
ETSIM_TERNARY(multiply_add, "fmadd.ps")       // a * b + c
ETSIM_TERNARY(subtract_product, "fnmsub.ps")  // c - a * b
ETSIM_IMMEDIATE(add_integer, "faddi.pi")
ETSIM_IMMEDIATE(keep_bits, "fandi.pi")
ETSIM_IMMEDIATE(shift_left, "fslli.pi")
ETSIM_IMMEDIATE(shift_right, "fsrli.pi")
ETSIM_IMMEDIATE(swizzle, "fswizz.ps")
ETSIM_CONSECUTIVE(load_words, "flw.ps")
ETSIM_CONSECUTIVE(store_words, "fsw.ps")
ETSIM_INDEXED(gather_bytes, "fgb.ps")
ETSIM_INDEXED(gather_halves, "fgh.ps")
ETSIM_INDEXED(gather_words, "fgw.ps")
ETSIM_INDEXED(scatter_halves, "fsch.ps")
ETSIM_INDEXED(scatter_words, "fscw.ps")
ETSIM_INDEXED(scatter_halves_globally, "fschg.ps")
ETSIM_INDEXED(scatter_words_globally, "fscwg.ps")
ETSIM_WINDOWED(gather_window_bytes, "fg32b.ps")
ETSIM_WINDOWED(gather_window_halves, "fg32h.ps")
ETSIM_WINDOWED(scatter_window_halves, "fsc32h.ps")

inline constexpr int kSwapNeighbours = 0xb1;  // swizzles, within each half of a vector
inline constexpr int kSwapPairs = 0x4e;
inline constexpr uint64_t kWindowBytes = 32;

// The index operand of a windowed access to eight consecutive elements, from the `first`.
constexpr uint64_t window_indices(uint64_t element_bytes, uint64_t first) {
  const uint64_t elements = kWindowBytes / element_bytes;
  const int bits = __builtin_ctzll(elements);
  uint64_t indices = 0;
  for (int lane = 0; lane < kLanes; ++lane) indices |= (first + lane) % elements << (lane * bits);
  return indices;
}

ETSIM_INLINE void set_mask(uint32_t lanes) { asm volatile("mov.m.x m0, %0, 0" : : "r"(lanes)); }

ETSIM_INLINE uint32_t current_mask() {
  uint64_t masks = 0;
  asm volatile("mova.x.m %0" : "=r"(masks));
  return masks & kAllLanes;
}

// The mask of the lanes numbered below `count`, which may be any number.
ETSIM_INLINE uint32_t lanes_below(int64_t count) {
  if (count <= 0) return 0;
  return count >= kLanes ? kAllLanes : (1U << count) - 1;
}

template <class D>
ETSIM_INLINE void broadcast_integer(D, uint32_t value) {
  asm volatile("fbcx.ps f%0, %1" : : "i"(D::kRegister), "r"(value));
}

template <class D>
ETSIM_INLINE void broadcast(D destination, float value) {
  broadcast_integer(destination, __builtin_bit_cast(uint32_t, value));
}

template <int kLane, class V>
ETSIM_INLINE float lane(V) {
  uint32_t bits = 0;
  asm volatile("fmvs.x.ps %0, f%1, %2" : "=r"(bits) : "i"(V::kRegister), "i"(kLane));
  return __builtin_bit_cast(float, bits);
}

// Built from masks, since a table in memory would cost a miss.
ETSIM_INLINE void prepare_lane_numbers() {
  broadcast_integer(kLaneNumbers, 0);
  set_mask(0b1010'1010);
  add_integer<1>(kLaneNumbers, kLaneNumbers);
  set_mask(0b1100'1100);
  add_integer<2>(kLaneNumbers, kLaneNumbers);
  set_mask(0b1111'0000);
  add_integer<4>(kLaneNumbers, kLaneNumbers);
  set_mask(kAllLanes);
}

// Calls `body(i)` for i = 0, 8, ... with the lanes from `count` on masked off. Needs and leaves a full mask.
template <class Body>
ETSIM_INLINE void for_each_vector(int64_t count, Body body) {
  for (int64_t i = 0; i < count; i += kLanes) {
    if (count - i < kLanes) [[unlikely]] {
      set_mask(lanes_below(count - i));
    }
    body(i);
  }
  set_mask(kAllLanes);
}

}  // namespace etsim::kernels::et
