// The host's loops over dense arrays: their tails, and their conversions.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>

#include "kernels/host/half.hpp"
#include "kernels/host/optimisations.hpp"
#include "kernels/host/simd.hpp"
#include "tests/kernels/definitions.hpp"
#include "tests/kernels/instruction_sets.hpp"

namespace etsim::test {
namespace {

namespace simd = kernels::host::simd;
using kernels::Type;

// Its last element lies just before a page that cannot be touched.
template <class Element>
class Fenced : public std::span<Element> {
 public:
  explicit Fenced(size_t count) {
    if (pages_ == MAP_FAILED || mprotect(fence(), page_, PROT_NONE) != 0) throw std::bad_alloc();
    std::span<Element>::operator=({fence() - count, count});
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, 2 * page_); }

  simd::Rows rows(Type type, size_t count) const {
    return {type, reinterpret_cast<const std::byte*>(this->data()), this->size_bytes() / count, count};
  }

 private:
  Element* fence() const { return static_cast<Element*>(pages_) + page_ / sizeof(Element); }

  size_t page_ = sysconf(_SC_PAGESIZE);
  void* pages_ = mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// Small whole numbers, none zero: their sums are exact in any order, so that a lost or repeated one shows.
void fill(std::span<float> values, uint32_t seed) {
  std::mt19937 random(seed);
  for (float& value : values)
    value = static_cast<float>(random() % 9 + 1) * (random() % 2 == 0 ? 1.0F : -1.0F);
}

template <class Check>
void at_every_length(Check check) {
  on_every_instruction_set([&] {
    for (const bool cascading : {false, true}) {
      kernels::host::optimisations.cascading_tails = cascading;
      for (size_t length = 0; length <= 70; ++length) {
        SCOPED_TRACE(testing::Message() << "length " << length << ", cascading " << cascading);
        check(length);
      }
    }
  });
}

TEST(HostTails, SumsAreExact) {
  at_every_length([](size_t length) {
    const Fenced<float> x(length);
    fill(x, length);
    double squares = 0;
    double centred = 0;
    double centred_squares = 0;
    for (const double value : x) {
      squares += value * value;
      centred += value - 2.5;
      centred_squares += (value - 2.5) * (value - 2.5);
    }
    EXPECT_EQ(simd::sum_of_squares(x.data(), length), squares);
    EXPECT_EQ(simd::centred_sum(x.data(), 2.5F, length), centred);
    EXPECT_EQ(simd::centred_sum_of_squares(x.data(), 2.5F, length), centred_squares);
  });
}

TEST(HostTails, TheLargestIsFoundInEveryPlace) {
  at_every_length([](size_t length) {
    const Fenced<float> x(length);
    std::ranges::fill(x, -3.0F);
    EXPECT_EQ(simd::largest(x.data(), length), length == 0 ? -INFINITY : -3);
    for (float& value : x) {
      value = -2;
      EXPECT_EQ(simd::largest(x.data(), length), -2);
      value = -3;
    }
  });
}

TEST(HostTails, ExponentialsAndTheirSumAreRight) {
  at_every_length([](size_t length) {
    const Fenced<float> x(length);
    const Fenced<float> out(length);
    fill(x, length);
    const double sum = simd::exponentials(x.data(), 9, out.data(), length);
    for (size_t i = 0; i < length; ++i) EXPECT_NEAR(out[i] / std::exp(x[i] - 9.0), 1, 2e-7);
    EXPECT_NEAR(sum, std::accumulate(out.begin(), out.end(), 0.0), sum * 1e-6);
  });
}

TEST(HostTails, ProductsAreExact) {
  constexpr size_t kRows = simd::kTileRows + 1;
  constexpr size_t kColumns = simd::kTileColumns + 1;
  at_every_length([](size_t length) {
    const Fenced<float> floats(kRows * length);
    const Fenced<uint16_t> halves(kRows * length);
    const Fenced<float> x(kColumns * length);
    fill(floats, 1);
    fill(x, 2);
    simd::narrow_to_halves(floats.data(), halves.data(), floats.size());
    const std::vector<float> factors{1, -2, 3, 4, 5};
    std::vector<float> products(kRows * kColumns, 1);
    std::vector<float> scaled(length, 1);
    for (size_t r = 0; r < kRows; ++r) {
      for (size_t i = 0; i < length; ++i) {
        for (size_t c = 0; c < kColumns; ++c)
          products[c * kRows + r] += floats[r * length + i] * x[c * length + i];
        scaled[i] += factors.at(r) * floats[r * length + i];
      }
    }
    for (const simd::Rows& weights : {floats.rows(Type::f32, kRows), halves.rows(Type::f16, kRows)}) {
      std::vector<float> out(products.size(), 1);
      simd::add_products(weights, x.rows(Type::f32, kColumns), length, out.data(), kRows);
      EXPECT_EQ(out, products);
      const Fenced<float> sum(length);
      std::ranges::fill(sum, 1.0F);
      simd::add_scaled_rows(weights, factors.data(), length, sum.data());
      EXPECT_EQ(std::vector(sum.begin(), sum.end()), scaled);
    }
  });
}

TEST(HostReductions, ALongRowLosesNoAccuracy) {
  const std::vector<float> x((1 << 22) + 3, 0.1F);
  on_every_instruction_set([&] {
    EXPECT_NEAR(simd::sum_of_squares(x.data(), x.size()) / (x.size() * std::pow(0.1F, 2)), 1, 1e-6);
  });
}

TEST(HostActivations, SaturateWithoutNans) {
  const std::vector<float> x{-1e30F, -200, 0, 200, 1e30F};
  on_every_instruction_set([&] {
    for (const auto activation : {simd::silu, simd::gelu}) {
      std::vector<float> out(x.size());
      activation(x.data(), out.data(), x.size());
      EXPECT_EQ(out, (std::vector<float>{0, 0, 0, 200, 1e30F}));
    }
  });
}

TEST(HostHalves, ProductsReadEveryHalfAsItsValue) {
  constexpr size_t kLength = 16;
  const std::vector<float> ones(kLength, 1);
  std::vector<uint16_t> halves(kLength << 16);
  for (size_t half = 0; half < 1 << 16; ++half) halves[half * kLength + half % kLength] = half;
  on_every_instruction_set([&] {
    std::vector<float> out(1 << 16);
    simd::add_products(
        {Type::f16, reinterpret_cast<const std::byte*>(halves.data()), 2 * kLength, out.size()},
        {Type::f32, reinterpret_cast<const std::byte*>(ones.data()), 0, 1}, kLength, out.data(), 0);
    for (size_t half = 0; half < out.size(); ++half) {
      const double value = value_of_half(half);
      ASSERT_TRUE(out[half] == value || (std::isnan(out[half]) && std::isnan(value))) << half;
    }
  });
}

TEST(HostHalves, EveryHalfWidensToItsValue) {
  std::vector<uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  on_every_instruction_set([&] {
    std::vector<float> floats(halves.size());
    simd::widen_halves(halves.data(), floats.data(), halves.size());
    for (const uint16_t half : halves) {
      const double value = value_of_half(half);
      for (const float widened : {floats[half], kernels::host::widen(half)}) {
        ASSERT_TRUE(widened == value || (std::isnan(widened) && std::isnan(value))) << half;
      }
    }
  });
}

TEST(HostHalves, NarrowingRoundsToNearestEven) {
  std::vector<float> floats{1e6F, -INFINITY, NAN, 65520.0F, 1e-5F, -0.0F};
  std::vector<uint16_t> expected{0x7c00, 0xfc00, 0x7e00, 0x7c00, 0, 0x8000};
  for (uint16_t low = 0x0400; low < 0x7bff; ++low) {
    const uint16_t high = low + 1;
    const auto tie = static_cast<float>((value_of_half(low) + value_of_half(high)) / 2);
    floats.insert(floats.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)});
    expected.insert(expected.end(), {low, low % 2 == 0 ? low : high, high});
  }
  on_every_instruction_set([&] {
    std::vector<uint16_t> halves(floats.size());
    simd::narrow_to_halves(floats.data(), halves.data(), floats.size());
    EXPECT_EQ(halves, expected);
  });
}

}  // namespace
}  // namespace etsim::test
