// A contiguous tensor in host memory with seeded contents, for calling the host's operations without a graph.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "kernels/tensor.hpp"

namespace etsim::test {

class HostTensor {
 public:
  using Type = kernels::Type;

  // Floats lie between -2 and 2, and indices are zero.
  explicit HostTensor(std::array<int64_t, kernels::kDimensions> ne, Type type = Type::f32,
                      uint32_t seed = 1) {
    tensor_.type = type;
    uint64_t bytes = block_bytes(type);
    for (int i = 0; i < kernels::kDimensions; ++i) {
      tensor_.ne[i] = ne[i];
      tensor_.nb[i] = bytes;
      bytes *= i == 0 ? ne[0] / block_elements(type) : ne[i];
    }
    storage_.resize(bytes + kLineBytes);
    const auto address = reinterpret_cast<uint64_t>(storage_.data());
    tensor_.data = address + kLineBytes - address % kLineBytes;
    if (type != Type::i32 && type != Type::i64) fill(seed);
  }
  HostTensor(const HostTensor&) = delete;
  HostTensor& operator=(const HostTensor&) = delete;

  operator const kernels::Tensor&() const { return tensor_; }

  template <class Element>
  std::span<Element> as() const {
    return {reinterpret_cast<Element*>(tensor_.data), (storage_.size() - kLineBytes) / sizeof(Element)};
  }

  std::vector<uint8_t> bytes() const { return {as<uint8_t>().begin(), as<uint8_t>().end()}; }

 private:
  static constexpr size_t kLineBytes = 64;
  // A large tensor repeats itself, with a prime period so that its rows still differ.
  static constexpr size_t kPeriod = 10007;

  void fill(uint32_t seed) {
    std::mt19937 random(seed);
    const std::span<uint8_t> all = as<uint8_t>();
    const size_t block = block_bytes(tensor_.type);
    const size_t period = std::min(all.size(), kPeriod * block);
    for (size_t i = 0; i < period; i += block) {
      if (tensor_.type == Type::f32) {
        const float value = static_cast<float>(random()) * 0x1p-30F - 2;
        std::memcpy(&all[i], &value, sizeof value);
        continue;
      }
      const kernels::Format& format = format_of(tensor_.type);
      for (size_t at = 0; at < block; ++at) all[i + at] = random();
      for (int scale = 0; scale < std::max(format.scales, 1); ++scale) {
        const auto half = static_cast<uint16_t>(0x3000 | (random() & 0x8fff));
        std::memcpy(&all[i + format.scales_at + scale * sizeof half], &half, sizeof half);
      }
    }
    for (size_t i = period; i < all.size(); i += period) {
      std::memcpy(&all[i], all.data(), std::min(period, all.size() - i));
    }
  }

  kernels::Tensor tensor_{};
  std::vector<uint8_t> storage_;
};

}  // namespace etsim::test
