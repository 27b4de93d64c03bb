#include "tests/soc/random/values.hpp"

#include <array>

namespace etsim::test {
namespace {

// The ends of the range, their square roots, and the limits of fp16 and of the integers.
constexpr std::array kSpecialFloatExponents{0,   0,   1,   1,   2,   24,  63,  64,  103, 112,
                                            113, 125, 126, 127, 127, 128, 142, 143, 149, 150,
                                            157, 158, 159, 190, 191, 253, 254, 255};
constexpr std::array kSpecialHalfExponents{0, 0, 1, 2, 8, 14, 15, 15, 16, 22, 29, 30, 30, 31};
constexpr std::array<uint32_t, 12> kSpecialIntegers{0,   0,   1,          31,         32,         127,
                                                    128, 255, 0x7fffffff, 0x80000000, 0xffffff80, 0xffffffff};

// Favours the fractions that make ties and carries.
uint32_t fraction(RandomSource& source, int bits) {
  const uint32_t all = (1U << bits) - 1;
  const int position = source.between(0, bits - 1);
  switch (source.between(0, 7)) {
    case 0: return 0;
    case 1: return all;
    case 2: return 1U << position;
    case 3: return all >> position << position;
    case 4: return (source.word() & all) >> position << position;
    default: return source.word() & all;
  }
}

uint32_t number(RandomSource& source, int exponent, int exponent_bits, int fraction_bits) {
  const uint32_t sign = source.word() & 1;
  return (sign << exponent_bits | exponent) << fraction_bits | fraction(source, fraction_bits);
}

uint32_t half(RandomSource& source, Values values) {
  const bool special = values == Values::special_halves && source.one_in(3);
  return number(source, special ? source.pick(kSpecialHalfExponents) : source.between(9, 21), 5, 10);
}

uint32_t value(RandomSource& source, Values values) {
  if (source.one_in(16)) return 0;  // the tensor unit skips these
  switch (values) {
    case Values::ordinary_floats: return number(source, source.between(120, 134), 8, 23);
    case Values::special_floats: return number(source, source.pick(kSpecialFloatExponents), 8, 23);
    case Values::integers: return source.one_in(3) ? source.pick(kSpecialIntegers) : source.word();
    default: {
      const uint32_t low = half(source, values);
      return half(source, values) << 16 | low;
    }
  }
}

}  // namespace

Values any_values(RandomSource& source) { return static_cast<Values>(source.between(0, kKindsOfValues - 1)); }

void point_at_values(RandomSource& source, Values values) {
  source.format("li t0, {} + [0..{}/4]; add t0, t0, tp", offset_of(values), kValueWindowBytes - 1024);
}

void write_value_table(RandomSource& source) {
  source.write(".data; .balign 64; values:");
  for (int kind = 0; kind < kKindsOfValues; ++kind) {
    for (int offset = 0; offset < kValueWindowBytes + kHartSkewBytes; offset += 32) {
      std::array<uint32_t, 8> words{};
      for (uint32_t& word : words) word = value(source, static_cast<Values>(kind));
      source.format(".word {:#x}", fmt::join(words, ", "));
    }
  }
}

}  // namespace etsim::test
