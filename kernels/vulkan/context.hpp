// An open Vulkan device that can run the shaders. Vulkan's own headers go no further than this folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vulkan/vulkan_raii.hpp>

namespace etsim::kernels::vulkan {

class Context {
 public:
  explicit Context(bool validation_layers);  // throws NoDevice
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Throws std::runtime_error with what the validation layers have said since the last call, if anything.
  void check_messages();

  // The first of the `allowed` types that has these properties.
  uint32_t memory_type(uint32_t allowed, vk::MemoryPropertyFlags properties) const;

  const vk::raii::Device& device() const { return device_; }
  const vk::raii::Queue& queue() const { return queue_; }
  uint32_t queue_family() const { return queue_family_; }
  const vk::PhysicalDeviceProperties& properties() const { return properties_; }
  uint32_t subgroup_size() const { return subgroup_size_; }
  uint32_t timestamp_bits() const { return timestamp_bits_; }
  std::optional<uint64_t> import_alignment() const { return import_alignment_; }  // none if it cannot import

 private:
  void create_instance(bool validation_layers);
  void choose_device();
  void open_device();

  std::string messages_;
  std::optional<vk::raii::Context> loader_;
  vk::raii::Instance instance_{nullptr};
  vk::raii::DebugUtilsMessengerEXT messenger_{nullptr};
  vk::raii::PhysicalDevice physical_{nullptr};
  vk::raii::Device device_{nullptr};
  vk::raii::Queue queue_{nullptr};
  vk::PhysicalDeviceProperties properties_;
  uint32_t queue_family_ = 0;
  uint32_t subgroup_size_ = 0;
  uint32_t timestamp_bits_ = 0;
  std::optional<uint64_t> import_alignment_;
};

}  // namespace etsim::kernels::vulkan
