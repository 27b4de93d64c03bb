#include "kernels/vulkan/windows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace etsim::kernels::vulkan {
namespace {

using Access = vk::AccessFlagBits;
using Stage = vk::PipelineStageFlagBits;
using Usage = vk::BufferUsageFlagBits;

// What every device can bind. A higher limit would only make the staging buffers larger.
constexpr uint64_t kMostBindingBytes = uint64_t{128} << 20;
constexpr uint64_t kBindingAlignment = 256;  // no device asks for more
constexpr uint64_t kTexelBytes = 16;
constexpr vk::BufferUsageFlags kOperandUsage = Usage::eStorageBuffer | Usage::eUniformTexelBuffer;

Buffer import(const Context& context, const Range& pages) {
  constexpr auto kHandle = vk::ExternalMemoryHandleTypeFlagBits::eHostAllocationEXT;
  const vk::raii::Device& device = context.device();
  void* const first = reinterpret_cast<void*>(pages.begin);
  const vk::ExternalMemoryBufferCreateInfo external(kHandle);
  Buffer made;
  made.size = pages.size();
  made.buffer = device.createBuffer(vk::BufferCreateInfo({}, made.size, kOperandUsage).setPNext(&external));
  const uint32_t types = made.buffer.getMemoryRequirements().memoryTypeBits &
                         device.getMemoryHostPointerPropertiesEXT(kHandle, first).memoryTypeBits;
  const vk::ImportMemoryHostPointerInfoEXT pointer(kHandle, first);
  made.memory = device.allocateMemory({made.size, context.memory_type(types, kHostMemory), &pointer});
  made.buffer.bindMemory(*made.memory, 0);
  return made;
}

void barrier(const vk::raii::CommandBuffer& commands, Stage from, Access done, Stage to,
             vk::AccessFlags next) {
  commands.pipelineBarrier(from, to, {}, vk::MemoryBarrier(done, next), {}, {});
}

}  // namespace

Buffer allocate(const Context& context, uint64_t size, vk::BufferUsageFlags usage,
                vk::MemoryPropertyFlags kind) {
  Buffer made;
  made.size = size;
  made.buffer = context.device().createBuffer({{}, size, usage});
  const vk::MemoryRequirements needs = made.buffer.getMemoryRequirements();
  made.memory =
      context.device().allocateMemory({needs.size, context.memory_type(needs.memoryTypeBits, kind)});
  made.buffer.bindMemory(*made.memory, 0);
  if (kind == kHostMemory) made.mapped = static_cast<std::byte*>(made.memory.mapMemory(0, size));
  return made;
}

Windows::Windows(const Context& context, bool import_host_memory)
    : context_(context),
      imports_(import_host_memory && context.import_alignment()),
      page_bytes_(std::max(kBindingAlignment, imports_ ? context.import_alignment().value_or(0) : 0)),
      unused_(allocate(context, kBindingAlignment, kOperandUsage, vk::MemoryPropertyFlagBits::eDeviceLocal)) {
}

uint64_t Windows::widest() const {
  const vk::PhysicalDeviceLimits& stated = context_.properties().limits;
  return std::min({uint64_t{stated.maxStorageBufferRange}, kTexelBytes * stated.maxTexelBufferElements,
                   kMostBindingBytes}) -
         2 * page_bytes_;
}

void Windows::open(const Job& job, const Box& tile) {
  views_.clear();
  imported_.clear();
  uploads_.clear();
  downloads_.clear();
  pages_.fill({});
  bindings_.fill({*unused_.buffer, 0, unused_.size});
  for (size_t slot = 0; slot < job.operands.size(); ++slot) {
    const Range window = job.operands[slot].window(tile);
    pages_[slot] = {window.begin / page_bytes_ * page_bytes_,
                    (window.end + page_bytes_ - 1) / page_bytes_ * page_bytes_};
    if (!imports_ || window.size() == 0) continue;
    const Buffer& imported = imported_.emplace_back(import(context_, pages_[slot]));
    bindings_[slot] = vk::DescriptorBufferInfo(*imported.buffer, 0, imported.size);
  }
  if (!imports_) stage(job, tile);
  for (size_t slot = 0; slot < kSlots; ++slot) {
    const vk::DescriptorBufferInfo& binding = bindings_[slot];
    texels_[slot] = *views_.emplace_back(
        context_.device(), vk::BufferViewCreateInfo({}, binding.buffer, vk::Format::eR32G32B32A32Uint,
                                                    binding.offset, binding.range));
  }
}

void Windows::stage(const Job& job, const Box& tile) {
  uint64_t total = 0;
  for (const Range& pages : pages_) total += pages.size();
  if (total > staging_.size) {
    const vk::BufferUsageFlags copied = Usage::eTransferSrc | Usage::eTransferDst;
    const uint64_t size = std::bit_ceil(total);
    staging_ = {};  // first, so that the old and the new never add up
    on_device_ = {};
    on_device_ = allocate(context_, size, copied | kOperandUsage, vk::MemoryPropertyFlagBits::eDeviceLocal);
    staging_ = allocate(context_, size, copied, kHostMemory);
  }

  uint64_t offset = 0;
  for (size_t slot = 0; slot < job.operands.size(); ++slot) {
    const Operand& operand = job.operands[slot];
    const uint64_t size = pages_[slot].size();
    if (size == 0) continue;
    bindings_[slot] = vk::DescriptorBufferInfo(*on_device_.buffer, offset, size);
    (operand.written ? downloads_ : uploads_).emplace_back(offset, offset, size);
    offset += size;
    if (operand.written) continue;
    operand.for_each_box(tile, [&](const Box& box) {
      const Range range = range_of(operand.tensor, box);
      std::memcpy(staged(slot, range.begin), reinterpret_cast<const void*>(range.begin), range.size());
    });
  }
}

std::byte* Windows::staged(size_t slot, uint64_t address) const {
  return staging_.mapped + bindings_[slot].offset + (address - pages_[slot].begin);
}

void Windows::record_upload(const vk::raii::CommandBuffer& commands) const {
  if (uploads_.empty()) return;
  commands.copyBuffer(*staging_.buffer, *on_device_.buffer, uploads_);
  barrier(commands, Stage::eTransfer, Access::eTransferWrite, Stage::eComputeShader,
          Access::eShaderRead | Access::eShaderWrite);
}

void Windows::record_download(const vk::raii::CommandBuffer& commands) const {
  if (imports_)
    return barrier(commands, Stage::eComputeShader, Access::eShaderWrite, Stage::eHost, Access::eHostRead);
  barrier(commands, Stage::eComputeShader, Access::eShaderWrite, Stage::eTransfer, Access::eTransferRead);
  commands.copyBuffer(*on_device_.buffer, *staging_.buffer, downloads_);
  barrier(commands, Stage::eTransfer, Access::eTransferWrite, Stage::eHost, Access::eHostRead);
}

void Windows::close(const Job& job, const Box& tile) {
  views_.clear();
  imported_.clear();
  if (imports_) return;
  for (size_t slot = 0; slot < job.operands.size(); ++slot) {
    if (!job.operands[slot].written) continue;
    job.operands[slot].for_each_run(tile, [&](const Range& run) {
      std::memcpy(reinterpret_cast<void*>(run.begin), staged(slot, run.begin), run.size());
    });
  }
}

}  // namespace etsim::kernels::vulkan
