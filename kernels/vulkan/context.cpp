#include "kernels/vulkan/context.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/vulkan/job.hpp"
#include "kernels/vulkan/variant.hpp"

namespace etsim::kernels::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

VKAPI_ATTR VkBool32 VKAPI_CALL keep_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                            VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data,
                                            void* messages) {
  static_cast<std::string*>(messages)->append("\n").append(data->pMessage);
  return VK_FALSE;
}

template <class Extra>
Extra extra_properties(const vk::raii::PhysicalDevice& device) {
  return device.getProperties2<vk::PhysicalDeviceProperties2, Extra>().template get<Extra>();
}

std::optional<uint32_t> timed_compute_family(const vk::raii::PhysicalDevice& device) {
  const std::vector<vk::QueueFamilyProperties> families = device.getQueueFamilyProperties();
  for (uint32_t i = 0; i < families.size(); ++i) {
    if ((families[i].queueFlags & vk::QueueFlagBits::eCompute) && families[i].timestampValidBits != 0)
      return i;
  }
  return std::nullopt;
}

// The first thing that the shaders need and the device lacks; else empty.
std::string_view missing_feature(const vk::raii::PhysicalDevice& device) {
  const vk::PhysicalDeviceProperties properties = device.getProperties();
  if (properties.apiVersion < VK_API_VERSION_1_1) return "Vulkan 1.1";
  const auto features =
      device.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDevice16BitStorageFeatures>();
  if (!features.get<vk::PhysicalDevice16BitStorageFeatures>().storageBuffer16BitAccess)
    return "16-bit storage";
  if (!features.get<vk::PhysicalDeviceFeatures2>().features.shaderStorageBufferArrayDynamicIndexing ||
      properties.limits.maxPerStageDescriptorStorageBuffers < 1 + kSlots) {
    return "arrays of storage buffers";
  }
  if (!(extra_properties<vk::PhysicalDeviceSubgroupProperties>(device).supportedOperations &
        vk::SubgroupFeatureFlagBits::eArithmetic)) {
    return "subgroup arithmetic";
  }
  return timed_compute_family(device) ? "" : "a compute queue with timestamps";
}

// Lower is better.
ptrdiff_t rank_of(const vk::raii::PhysicalDevice& device) {
  using enum vk::PhysicalDeviceType;
  constexpr std::array kOrder{eDiscreteGpu, eIntegratedGpu, eVirtualGpu, eCpu};
  return std::ranges::find(kOrder, device.getProperties().deviceType) - kOrder.begin();
}

}  // namespace

Context::Context(bool validation_layers) {
  try {
    create_instance(validation_layers);
    choose_device();
    open_device();
  } catch (const vk::IncompatibleDriverError&) {
    throw NoDevice("no Vulkan driver is installed (Debian: mesa-vulkan-drivers)");
  } catch (const vk::LayerNotPresentError&) {
    throw NoDevice("the Vulkan validation layers are not installed (Debian: vulkan-validationlayers)");
  } catch (const vk::SystemError& error) {
    throw NoDevice(std::string("no Vulkan device could be opened: ") + error.what());
  }
}

void Context::create_instance(bool validation_layers) {
  try {
    loader_.emplace();
  } catch (const std::runtime_error&) {
    throw NoDevice("the Vulkan loader is not installed (Debian: libvulkan1)");
  }
  const vk::ApplicationInfo application("etsim", 0, nullptr, 0, VK_API_VERSION_1_1);
  if (!validation_layers) {
    instance_ = vk::raii::Instance(*loader_, vk::InstanceCreateInfo({}, &application));
    return;
  }
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto hazards = vk::ValidationFeatureEnableEXT::eSynchronizationValidation;
  const vk::ValidationFeaturesEXT features(hazards, {});
  instance_ = vk::raii::Instance(
      *loader_, vk::InstanceCreateInfo({}, &application, kValidationLayer, extensions, &features));
  // In C, because the C++ type of the callback differs between versions of the headers.
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      nullptr,
      0,
      VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      keep_message,
      &messages_};
  messenger_ = instance_.createDebugUtilsMessengerEXT(messenger);
}

void Context::choose_device() {
  std::vector<vk::raii::PhysicalDevice> devices = instance_.enumeratePhysicalDevices();
  std::ranges::stable_sort(devices, {}, rank_of);
  std::string refusals;
  for (vk::raii::PhysicalDevice& device : devices) {
    properties_ = device.getProperties();
    const std::string_view missing = missing_feature(device);
    if (missing.empty()) {
      physical_ = std::move(device);
      return;
    }
    refusals.append("; ").append(properties_.deviceName.data()).append(" lacks ").append(missing);
  }
  throw NoDevice("there is no usable Vulkan device" + refusals);
}

void Context::open_device() {
  queue_family_ = timed_compute_family(physical_).value_or(0);
  timestamp_bits_ = physical_.getQueueFamilyProperties()[queue_family_].timestampValidBits;
  subgroup_size_ = extra_properties<vk::PhysicalDeviceSubgroupProperties>(physical_).subgroupSize;

  std::vector<const char*> extensions;
  for (const vk::ExtensionProperties& extension : physical_.enumerateDeviceExtensionProperties()) {
    if (std::string_view(extension.extensionName.data()) != VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)
      continue;
    extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    import_alignment_ = extra_properties<vk::PhysicalDeviceExternalMemoryHostPropertiesEXT>(physical_)
                            .minImportedHostPointerAlignment;
  }

  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue({}, queue_family_, 1, &priority);
  vk::PhysicalDeviceFeatures features;
  features.shaderStorageBufferArrayDynamicIndexing = true;
  const vk::PhysicalDevice16BitStorageFeatures halves(true);
  device_ = physical_.createDevice(vk::DeviceCreateInfo({}, queue, {}, extensions, &features, &halves));
  queue_ = device_.getQueue(queue_family_, 0);
}

void Context::check_messages() {
  if (messages_.empty()) return;
  throw std::runtime_error("the Vulkan validation layers report:" + std::exchange(messages_, {}));
}

uint32_t Context::memory_type(uint32_t allowed, vk::MemoryPropertyFlags properties) const {
  const vk::PhysicalDeviceMemoryProperties memory = physical_.getMemoryProperties();
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if ((allowed >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & properties) == properties) return i;
  }
  throw std::runtime_error("the Vulkan device has no memory that is " + vk::to_string(properties));
}

}  // namespace etsim::kernels::vulkan
