// A shader's work as a box of items, and the bytes that any part of that box touches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/tensor.hpp"
#include "kernels/vulkan/shaders.hpp"

namespace etsim::kernels::vulkan {

inline constexpr size_t kSlots = 7;  // operands that a shader may have

using Index = std::array<int64_t, kDimensions>;

// Of work items, or of a tensor's elements.
struct Box {
  Index begin{};
  Index end{};

  int64_t extent(size_t dimension) const { return end[dimension] - begin[dimension]; }
  int64_t size() const { return extent(0) * extent(1) * extent(2) * extent(3); }
  bool operator==(const Box&) const = default;
};

template <class Visit>
void for_each_row(const Box& box, Visit visit) {
  for (int64_t i3 = box.begin[3]; i3 < box.end[3]; ++i3) {
    for (int64_t i2 = box.begin[2]; i2 < box.end[2]; ++i2) {
      for (int64_t i1 = box.begin[1]; i1 < box.end[1]; ++i1) visit(i1, i2, i3);
    }
  }
}

inline Box whole(const Tensor& tensor) { return {{}, std::to_array(tensor.ne)}; }

// Host addresses.
struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
};

// From the first byte of a tensor's elements to the last, gaps included.
Range range_of(const Tensor& tensor, const Box& elements);

// Reports the elements that a tile of work items touches: exactly those, if they are written.
using VisitBox = std::function<void(const Box&)>;
using Footprint = std::function<void(const Box& tile, const VisitBox&)>;

struct Operand {
  Tensor tensor{};  // in host memory; may be absent
  Footprint footprint;
  bool written = false;

  void for_each_box(const Box& tile, const VisitBox& visit) const;  // leaves empty ones out
  void for_each_run(const Box& tile, const std::function<void(const Range&)>& visit) const;  // without gaps
  Range window(const Box& tile) const;  // all that the tile touches
};

// What the invocations that share an item divide among them.
struct RowWork {
  int64_t terms = 0;       // that are added up, one after the other
  int64_t iterations = 0;  // of all of the shader's loops
};

struct Job {
  Shader shader{};
  uint32_t mode = 0;
  bool aligned = false;
  std::array<float, 4> numbers{};
  uint32_t integer = 0;
  std::vector<Operand> operands;  // by slot
  Box items;
  std::optional<RowWork> row_work;  // none if an item is one element
};

}  // namespace etsim::kernels::vulkan
