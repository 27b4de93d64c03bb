// The back end's uberkernel: one ELF that runs a list of its kernels, with a chip barrier before each.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/folder/back_end_rules.hpp"
#include "runtime/plan/kernel_launch.hpp"

namespace etsim::runtime {

struct UberkernelEntry {
  uint16_t kernel;
  uint16_t flags;
  uint32_t arguments_offset;
  uint32_t arguments_size;
};

struct UberkernelArguments {
  uint32_t entry_count;
  uint32_t entry_size;
  uint64_t entries;
  uint64_t arguments;
};

bool uberkernel_holds(std::string_view kernel);
std::string_view uberkernel_member(uint16_t number);  // empty unless traces use it

KernelLaunch uberkernel_launch(const Graph& graph, std::shared_ptr<const KernelFile> file,
                               const std::vector<BackEndCall>& calls);

}  // namespace etsim::runtime
