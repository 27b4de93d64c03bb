#include "runtime/folder/uberkernel.hpp"

#include <cstdint>
#include <map>
#include <utility>

#include "soc/arch/line.hpp"

namespace etsim::runtime {
namespace {

// Of the kernels that traces use. A number is the kernel's place, from 1, among the uberkernel's sorted
// names.
const std::map<std::string_view, uint16_t> kKernelNumbers{{"concat_f32", 1},
                                                          {"cont_f16", 2},
                                                          {"el_map_f32", 5},
                                                          {"flash_attn_ext_f16_me", 7},
                                                          {"glu_f32", 10},
                                                          {"mul_mat_Q8_0", 15},
                                                          {"mul_mat_f16", 16},
                                                          {"mul_mat_f16_matrix_engine", 17},
                                                          {"mul_mat_f32", 18},
                                                          {"mul_mat_f32_matrix_engine", 19},
                                                          {"norm_f32", 21},
                                                          {"rms_norm_f32", 24},
                                                          {"rms_norm_mul_f32", 25},
                                                          {"rope_f32", 26},
                                                          {"set_rows_f32", 31},
                                                          {"softmax_f32", 32},
                                                          {"mul_mat_Q4_0", 14},
                                                          {"scale_f32", 29},
                                                          {"gated_delta_net_f32", 9},
                                                          {"l2_norm_f32", 13},
                                                          {"mul_mat_id_f32", 20},
                                                          {"sum_rows_f32", 36}};

}  // namespace

bool uberkernel_holds(std::string_view kernel) { return kKernelNumbers.contains(kernel); }

std::string_view uberkernel_member(uint16_t number) {
  const auto found =
      std::ranges::find_if(kKernelNumbers, [&](const auto& entry) { return entry.second == number; });
  return found != kKernelNumbers.end() ? found->first : "";
}

KernelLaunch uberkernel_launch(const Graph& graph, std::shared_ptr<const KernelFile> file,
                               const std::vector<BackEndCall>& calls) {
  KernelLaunch launch;
  launch.file = std::move(file);
  for (const BackEndCall& call : calls) {
    launch.nodes.insert(launch.nodes.end(), call.nodes.begin(), call.nodes.end());
    launch.written.push_back(call.nodes.back());
  }
  launch.arguments = [&graph, calls](const AddressOf& address_of, const Upload& upload) {
    std::vector<UberkernelEntry> entries;
    std::vector<std::byte> blocks;
    for (const BackEndCall& call : calls) {
      const std::vector<std::byte> block = back_end_arguments(graph, call, address_of);
      blocks.resize(soc::line_of(blocks.size() + soc::kLineBytes - 1));
      entries.push_back({kKernelNumbers.at(call.kernel), 0, static_cast<uint32_t>(blocks.size()),
                         static_cast<uint32_t>(block.size())});
      blocks.insert(blocks.end(), block.begin(), block.end());
    }
    return argument_bytes(UberkernelArguments{static_cast<uint32_t>(entries.size()), sizeof(UberkernelEntry),
                                              upload(std::as_bytes(std::span(entries))), upload(blocks)});
  };
  return launch;
}

}  // namespace etsim::runtime
