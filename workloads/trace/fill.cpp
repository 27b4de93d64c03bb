#include "workloads/trace/fill.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "kernels/host/threads.hpp"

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
  if (type == Type::f32) store(place, static_cast<float>(value));
  if (type == Type::f16) store(place, to_half(value));
  if (type == Type::i32) store(place, static_cast<int32_t>(std::llround(value)));
  if (type == Type::i64) store(place, static_cast<int64_t>(std::llround(value)));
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
void fill_blocks(const kernels::Format format, const RandomFill& fill, RandomStream stream, std::byte* bytes,
                 uint64_t first, uint64_t last) {
  // Scales differ from block to block, so that a kernel that takes the wrong one is caught.
  constexpr size_t kSizes = 64;
  std::array<std::array<uint16_t, kSizes>, 2> scales{};
  // With scales of one sign, a bias that is not in the middle would give all rows a common mean.
  const bool has_signs =
      format.elements == kernels::kQ8Weights && format.number != static_cast<int32_t>(Type::q8_0);
  for (size_t i = 0; i < kSizes; ++i) {
    const double scale = fill.deviation / format.deviation * (0.75 + 0.5 * i / kSizes);
    scales[0][i] = to_half(has_signs && i % 2 != 0 ? -scale : scale);
    scales[1][i] = to_half(scale * format.second_scale);
  }
  const size_t scale_bytes = format.scales * sizeof(uint16_t);
  const size_t after_scales = format.bytes - format.scales_at - scale_bytes;
  std::vector<uint64_t> words((format.bytes - scale_bytes + 7) / 8);
  for (uint64_t block = first; block < last; ++block) {
    std::byte* const place = bytes + block * format.bytes;
    uint64_t position = block * (words.size() + format.scales);
    for (uint64_t& word : words) word = without_lowest_bytes(stream.at(position++));
    const auto* const random = reinterpret_cast<const std::byte*>(words.data());
    std::copy_n(random, format.scales_at, place);
    std::copy_n(random + format.scales_at, after_scales, place + format.bytes - after_scales);
    for (size_t at = 0; at < scale_bytes; at += sizeof(uint16_t))
      store(place + format.scales_at + at, scales[at / sizeof(uint16_t)][stream.at(position++) % kSizes]);
  }
}

}  // namespace

void fill_tensor(const runtime::Tensor& tensor, const Fill& fill, uint64_t seed, std::span<std::byte> bytes) {
  if (std::holds_alternative<ScratchFill>(fill)) return;
  const RandomStream stream(seed, tensor.name);
  const kernels::Format& format = kernels::format_of(tensor.type);
  kernels::host::share(
      bytes.size() / format.bytes, kernels::host::grain_for(8), [&](int64_t first, int64_t last) {
        if (format.elements > 1)
          return fill_blocks(format, std::get<RandomFill>(fill), stream, bytes.data(), first, last);
        for (int64_t i = first; i < last; ++i)
          store_element(&bytes[i * format.bytes], tensor.type, element(tensor, fill, stream, i));
      });
}

}  // namespace etsim::workloads
