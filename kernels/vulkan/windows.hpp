// Lets one pass of a shader see its operands' part of host memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/vulkan/context.hpp"
#include "kernels/vulkan/job.hpp"

namespace etsim::kernels::vulkan {

struct Buffer {
  vk::raii::DeviceMemory memory{nullptr};
  vk::raii::Buffer buffer{nullptr};
  uint64_t size = 0;
  std::byte* mapped = nullptr;  // if the host can see it
};

inline constexpr vk::MemoryPropertyFlags kHostMemory =
    vk::MemoryPropertyFlagBits::eHostVisible | vk::MemoryPropertyFlagBits::eHostCoherent;

Buffer allocate(const Context& context, uint64_t size, vk::BufferUsageFlags usage,
                vk::MemoryPropertyFlags kind);

// Either imports the pages where they lie, or copies them to the device's own memory and the results back.
class Windows {
 public:
  Windows(const Context& context, bool import_host_memory);

  uint64_t widest() const;  // in bytes

  void open(const Job& job, const Box& tile);
  const std::array<vk::DescriptorBufferInfo, kSlots>& bindings() const { return bindings_; }
  const std::array<vk::BufferView, kSlots>& texels() const { return texels_; }  // of the same bytes
  uint64_t host_address(size_t slot) const { return pages_[slot].begin; }       // of the binding's first byte
  void record_upload(const vk::raii::CommandBuffer& commands) const;
  void record_download(const vk::raii::CommandBuffer& commands) const;
  void close(const Job& job, const Box& tile);  // once the pass has run

 private:
  void stage(const Job& job, const Box& tile);
  std::byte* staged(size_t slot, uint64_t address) const;

  const Context& context_;
  bool imports_;
  uint64_t page_bytes_;
  Buffer unused_;  // for the slots that a pass leaves alone
  std::array<Range, kSlots> pages_;
  std::array<vk::DescriptorBufferInfo, kSlots> bindings_;
  std::vector<Buffer> imported_;
  Buffer staging_;  // laid out as on_device_
  Buffer on_device_;
  std::vector<vk::raii::BufferView> views_;
  std::array<vk::BufferView, kSlots> texels_;
  std::vector<vk::BufferCopy> uploads_;
  std::vector<vk::BufferCopy> downloads_;
};

}  // namespace etsim::kernels::vulkan
