#include "workloads/trace/fill.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numbers>
#include <thread>

namespace etsim::workloads {
namespace {

using kernels::Type;

// SplitMix64 by position, so that any thread can make any part of the stream.
class RandomStream {
 public:
  RandomStream(uint64_t seed, std::string_view name) : key_(seed) {
    for (const unsigned char letter : name) key_ = at(letter);
  }

  uint64_t at(uint64_t position) const {
    uint64_t bits = key_ + (position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

 private:
  uint64_t key_;
};

uint16_t to_half(double value) {
  const auto sign = static_cast<uint16_t>(std::signbit(value) ? 0x8000 : 0);
  const double magnitude = std::abs(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  const int exponent = std::max(std::ilogb(magnitude), -14);
  return sign | (((exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent)));
}

template <class T>
void store(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

void store_element(std::byte* place, Type type, double value) {
  switch (type) {
    case Type::f16: return store(place, to_half(value));
    case Type::i32: return store(place, static_cast<int32_t>(std::llround(value)));
    case Type::i64: return store(place, static_cast<int64_t>(std::llround(value)));
    default: return store(place, static_cast<float>(value));
  }
}

double element(const runtime::Tensor& tensor, const Fill& fill, const RandomStream& stream, uint64_t index) {
  if (const auto* mask = std::get_if<CausalMaskFill>(&fill)) {
    const uint64_t row = index / tensor.ne[0] % tensor.ne[1];
    return index % tensor.ne[0] <= mask->first_position + row ? 0 : -std::numeric_limits<double>::infinity();
  }
  if (const auto* sequence = std::get_if<SequenceFill>(&fill))
    return sequence->start + index * sequence->step;
  if (const auto* list = std::get_if<ValuesFill>(&fill)) return (*list->values)[index % list->values->size()];
  const auto& random = std::get<RandomFill>(fill);
  const double within_one = static_cast<double>(static_cast<int64_t>(stream.at(index))) * 0x1p-63;
  return random.mean + random.deviation * std::numbers::sqrt3 * within_one;
}

// Q8_0 never holds -128. Making those bytes 0 also centres the weights.
uint64_t without_lowest_bytes(uint64_t bytes) {
  constexpr uint64_t kMagnitudes = 0x7f7f7f7f7f7f7f7f;
  const uint64_t signs_to_keep = (bytes & kMagnitudes) + kMagnitudes;
  return bytes & (signs_to_keep | kMagnitudes);
}

// Quantising a billion floats would take longer than simulating them, so blocks are made directly.
void fill_q8_blocks(const RandomFill& fill, RandomStream stream, std::byte* bytes, uint64_t first,
                    uint64_t last) {
  constexpr double kByteDeviation = 73.5;
  constexpr uint64_t kWords = kernels::kQ8Weights / sizeof(uint64_t);
  // Scales differ from block to block, so that a kernel that takes the wrong one is caught.
  std::array<uint16_t, 64> scales{};
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = to_half(fill.deviation / kByteDeviation * (0.75 + 0.5 * i / scales.size()));
  }
  for (uint64_t block = first; block < last; ++block) {
    std::byte* const place = bytes + block * kernels::kQ8BlockBytes;
    const uint64_t position = block * (kWords + 1);
    store(place, scales[stream.at(position + kWords) % scales.size()]);
    for (uint64_t word = 0; word < kWords; ++word) {
      store(place + kernels::kQ8ScaleBytes + word * sizeof(uint64_t),
            without_lowest_bytes(stream.at(position + word)));
    }
  }
}

void in_parallel(uint64_t count, unsigned threads, const std::function<void(uint64_t, uint64_t)>& work) {
  constexpr uint64_t kFewestForAThread = 16384;
  const uint64_t parts = std::clamp<uint64_t>(count / kFewestForAThread, 1, threads);
  std::vector<std::jthread> helpers;
  for (uint64_t part = 1; part < parts; ++part) {
    helpers.emplace_back(work, count * part / parts, count * (part + 1) / parts);
  }
  work(0, count / parts);
}

}  // namespace

void fill_tensor(const runtime::Tensor& tensor, const Fill& fill, uint64_t seed, std::span<std::byte> bytes,
                 unsigned threads) {
  if (std::holds_alternative<ScratchFill>(fill)) return;
  const RandomStream stream(seed, tensor.name);
  const uint64_t step = kernels::block_bytes(tensor.type);
  in_parallel(bytes.size() / step, threads, [&](uint64_t first, uint64_t last) {
    if (tensor.type == Type::q8_0) {
      fill_q8_blocks(std::get<RandomFill>(fill), stream, bytes.data(), first, last);
      return;
    }
    for (uint64_t i = first; i < last; ++i)
      store_element(&bytes[i * step], tensor.type, element(tensor, fill, stream, i));
  });
}

}  // namespace etsim::workloads
