#include "kernels/vulkan/device.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <utility>

#include "kernels/vulkan/context.hpp"
#include "kernels/vulkan/windows.hpp"

namespace etsim::kernels::vulkan {
namespace {

using Quad = std::array<uint32_t, kDimensions>;

// The block `Pass` of shaders/lib/items.glsl.
struct PassBlock {
  struct alignas(16) Slot {
    Quad ne{1, 1, 1, 1};
    Quad nb{};
    uint32_t first = 0;
  };

  std::array<Slot, kSlots> operands;
  Quad origin{};
  Quad extent{1, 1, 1, 1};
  std::array<float, 4> numbers{};
  uint32_t integer = 0;
  uint32_t items = 0;
};

// The shaders' specialisation constants, by number.
using Constants = std::array<uint32_t, 4 + kSlots>;

Constants constants_of(const Job& job, const Variant& variant) {
  constexpr uint32_t kAbsent = 255;
  Constants constants{variant.width, static_cast<uint32_t>(variant.reduction), job.mode,
                      job.aligned ? 1U : 0U};
  for (size_t slot = 0; slot < kSlots; ++slot) {
    const bool present = slot < job.operands.size() && job.operands[slot].tensor.present();
    constants[4 + slot] = present ? static_cast<uint32_t>(job.operands[slot].tensor.type) : kAbsent;
  }
  return constants;
}

PassBlock block_of(const Job& job, const Box& tile, const Windows& windows) {
  PassBlock block;
  for (size_t slot = 0; slot < job.operands.size(); ++slot) {
    const Tensor& tensor = job.operands[slot].tensor;
    if (!tensor.present()) continue;
    std::ranges::copy(tensor.ne, block.operands[slot].ne.begin());
    std::ranges::copy(tensor.nb, block.operands[slot].nb.begin());
    block.operands[slot].first = tensor.data - windows.host_address(slot);
  }
  for (size_t i = 0; i < kDimensions; ++i) {
    block.origin[i] = tile.begin[i];
    block.extent[i] = tile.extent(i);
  }
  block.numbers = job.numbers;
  block.integer = job.integer;
  block.items = tile.size();
  return block;
}

bool is_cpu(const Context& context) {
  return context.properties().deviceType == vk::PhysicalDeviceType::eCpu;
}

Limits limits_of(const Context& context, const Windows& windows, const DeviceOptions& options) {
  constexpr uint32_t kWidest = 1024;  // with 16 bytes each, all the shared memory that a device must have
  const vk::PhysicalDeviceLimits& stated = context.properties().limits;
  return {is_cpu(context),
          context.subgroup_size(),
          std::bit_floor(
              std::min({stated.maxComputeWorkGroupInvocations, stated.maxComputeWorkGroupSize[0], kWidest})),
          stated.maxComputeWorkGroupCount[0],
          options.two_dimensional_grid ? stated.maxComputeWorkGroupCount[1] : 1,
          std::min(windows.widest(), options.window_bytes)};
}

}  // namespace

class Device::State {
 public:
  explicit State(const DeviceOptions& options);

  double run(const Job& job, const Variant& variant);

  const std::string& name() const { return name_; }
  const Limits& limits() const { return limits_; }

 private:
  vk::raii::Pipeline compile(Shader shader, const Constants& constants);
  double run_pass(vk::Pipeline pipeline, const PassBlock& block, uint64_t groups);

  Context context_;
  const vk::raii::Device& device_ = context_.device();
  Windows windows_;
  std::string name_ = context_.properties().deviceName.data();
  Limits limits_;
  Buffer block_ = allocate(context_, sizeof(PassBlock), vk::BufferUsageFlagBits::eStorageBuffer, kHostMemory);
  vk::raii::DescriptorSetLayout set_layout_{nullptr};
  vk::raii::PipelineLayout layout_{nullptr};
  vk::raii::DescriptorPool descriptor_pool_{nullptr};
  vk::raii::DescriptorSet set_{nullptr};
  vk::raii::CommandPool command_pool_{nullptr};
  vk::raii::CommandBuffer commands_{nullptr};
  vk::raii::QueryPool timestamps_ = device_.createQueryPool({{}, vk::QueryType::eTimestamp, 2});
  std::map<std::pair<Shader, Constants>, vk::raii::Pipeline> pipelines_;
};

// A GPU could import too, but its times would then be those of the bus.
Device::State::State(const DeviceOptions& options)
    : context_(options.validation_layers),
      windows_(context_, options.import_host_memory && is_cpu(context_)),
      limits_(limits_of(context_, windows_, options)) {
  using enum vk::DescriptorType;
  const std::array bindings{
      vk::DescriptorSetLayoutBinding(0, eStorageBuffer, 1, vk::ShaderStageFlagBits::eCompute),
      vk::DescriptorSetLayoutBinding(1, eStorageBuffer, kSlots, vk::ShaderStageFlagBits::eCompute),
      vk::DescriptorSetLayoutBinding(2, eUniformTexelBuffer, kSlots, vk::ShaderStageFlagBits::eCompute)};
  const std::array sizes{vk::DescriptorPoolSize(eStorageBuffer, 1 + kSlots),
                         vk::DescriptorPoolSize(eUniformTexelBuffer, kSlots)};
  set_layout_ = device_.createDescriptorSetLayout({{}, bindings});
  layout_ = device_.createPipelineLayout({{}, *set_layout_});
  descriptor_pool_ =
      device_.createDescriptorPool({vk::DescriptorPoolCreateFlagBits::eFreeDescriptorSet, 1, sizes});
  set_ = std::move(device_.allocateDescriptorSets({*descriptor_pool_, *set_layout_}).front());
  const vk::DescriptorBufferInfo block(*block_.buffer, 0, block_.size);
  device_.updateDescriptorSets(vk::WriteDescriptorSet(*set_, 0, 0, eStorageBuffer, {}, block), {});
  command_pool_ = device_.createCommandPool(
      {vk::CommandPoolCreateFlagBits::eResetCommandBuffer, context_.queue_family()});
  commands_ = std::move(
      device_.allocateCommandBuffers({*command_pool_, vk::CommandBufferLevel::ePrimary, 1}).front());
  context_.check_messages();
}

vk::raii::Pipeline Device::State::compile(Shader shader, const Constants& constants) {
  std::array<vk::SpecializationMapEntry, std::tuple_size_v<Constants>> entries;
  for (uint32_t i = 0; i < entries.size(); ++i)
    entries[i] = vk::SpecializationMapEntry(i, i * sizeof(uint32_t), sizeof(uint32_t));
  const vk::SpecializationInfo specialisation(entries.size(), entries.data(), sizeof constants,
                                              constants.data());
  const std::span<const uint32_t> code = spirv(shader);
  const vk::raii::ShaderModule module = device_.createShaderModule({{}, code.size_bytes(), code.data()});
  vk::raii::Pipeline pipeline = device_.createComputePipeline(
      nullptr, {{}, {{}, vk::ShaderStageFlagBits::eCompute, *module, "main", &specialisation}, *layout_});
  context_.check_messages();
  return pipeline;
}

double Device::State::run_pass(vk::Pipeline pipeline, const PassBlock& block, uint64_t groups) {
  std::memcpy(block_.mapped, &block, sizeof block);
  // The grid is as narrow as its height allows, so that few workgroups lie past the last item.
  const uint64_t height = (groups + limits_.grid_width - 1) / limits_.grid_width;
  const uint64_t width = (groups + height - 1) / height;

  commands_.begin({vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
  commands_.resetQueryPool(*timestamps_, 0, 2);
  windows_.record_upload(commands_);
  commands_.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
  commands_.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *layout_, 0, *set_, {});
  commands_.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *timestamps_, 0);
  commands_.dispatch(width, height, 1);
  commands_.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *timestamps_, 1);
  windows_.record_download(commands_);
  commands_.end();
  context_.check_messages();
  context_.queue().submit(vk::SubmitInfo({}, {}, *commands_));
  context_.queue().waitIdle();

  const auto ticks =
      timestamps_
          .getResult<std::array<uint64_t, 2>>(0, 2, sizeof(uint64_t),
                                              vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .second;
  const uint64_t elapsed = (ticks[1] - ticks[0]) & ~uint64_t{0} >> (64 - context_.timestamp_bits());
  return 1e-9 * context_.properties().limits.timestampPeriod * static_cast<double>(elapsed);
}

double Device::State::run(const Job& job, const Variant& variant) {
  const std::vector<Box> tiles = cut_into_tiles(job, variant, limits_);
  const std::pair key(job.shader, constants_of(job, variant));
  bool is_new = !pipelines_.contains(key);
  if (is_new) pipelines_.emplace(key, compile(key.first, key.second));
  const vk::Pipeline pipeline = *pipelines_.at(key);

  double seconds = 0;
  for (const Box& tile : tiles) {
    windows_.open(job, tile);
    device_.updateDescriptorSets(
        {vk::WriteDescriptorSet(*set_, 1, 0, vk::DescriptorType::eStorageBuffer, {}, windows_.bindings()),
         vk::WriteDescriptorSet(*set_, 2, 0, vk::DescriptorType::eUniformTexelBuffer, {}, {},
                                windows_.texels())},
        {});
    // A driver may put compiling off until the first dispatch, so that one has no items.
    if (std::exchange(is_new, false)) run_pass(pipeline, {}, 1);
    seconds += run_pass(pipeline, block_of(job, tile, windows_), workgroups(tile, variant));
    windows_.close(job, tile);
  }
  context_.check_messages();
  return seconds;
}

Device::Device(const DeviceOptions& options) : state_(std::make_unique<State>(options)) {}
Device::~Device() = default;

const std::string& Device::name() const { return state_->name(); }
const Limits& Device::limits() const { return state_->limits(); }
double Device::run(const Job& job, const Variant& variant) { return state_->run(job, variant); }

}  // namespace etsim::kernels::vulkan
