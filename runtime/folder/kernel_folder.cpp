#include "runtime/folder/kernel_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "runtime/folder/back_end_rules.hpp"
#include "runtime/folder/uberkernel.hpp"

namespace etsim::runtime {
namespace {

constexpr std::string_view kWayOut = "--fill-in runs etsim's kernels in such places";

class FolderPlanner {
 public:
  FolderPlanner(const Graph& graph, const KernelFolder& folder, const soc::Config& config)
      : graph_(graph), folder_(folder), config_(config) {}

  void add(const BackEndCall& call) {
    if (folder_.uberkernel && uberkernel_holds(call.kernel)) return batch_.push_back(call);
    end_batch();
    if (call.kernel.empty()) return add_refused(call);
    const std::shared_ptr<const KernelFile> file = find(call.kernel);
    if (!file) return add_ours(call, fmt::format("the folder has no {}.elf", call.kernel));
    launches_.push_back({file,
                         call.nodes,
                         {call.nodes.back()},
                         {},
                         [&graph = graph_, call](const AddressOf& address_of, const Upload&) {
                           return back_end_arguments(graph, call, address_of);
                         }});
  }

  std::vector<KernelLaunch> finish() {
    end_batch();
    if (!folder_.fill_in && !missing_.empty())
      refuse(fmt::format("it lacks {}; {}", fmt::join(missing_, ", "), kWayOut));
    return std::move(launches_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("the kernel folder '{}': {}", folder_.path.string(), cause));
  }

  std::shared_ptr<const KernelFile> find(std::string_view kernel) {
    const auto [known, is_new] = files_.try_emplace(kernel);
    if (!is_new) return known->second;
    const std::filesystem::path path = folder_.path / fmt::format("{}.elf", kernel);
    // A link that leads nowhere is a mistake to report, not a kernel left out.
    if (std::filesystem::exists(std::filesystem::symlink_status(path))) {
      known->second =
          std::make_shared<KernelFile>(KernelFile{std::string(kernel), ElfFile::read(path), path});
      known->second->elf.require_loadable();
    } else {
      missing_.insert(path.filename());
    }
    return known->second;
  }

  void add_refused(const BackEndCall& call) {
    const Node& node = graph_.nodes[call.nodes.front()];
    const std::string cause =
        call.needs.empty()
            ? fmt::format("llama.cpp's ET back end has no kernel for {}", node.op)
            : fmt::format("llama.cpp's ET back end takes {} only with {}", node.op, call.needs);
    if (!folder_.fill_in) refuse(fmt::format("no kernel runs node '{}': {}; {}", node.name, cause, kWayOut));
    add_ours(call, cause);
  }

  // Where the back end fuses, our generic set may not.
  void add_ours(const BackEndCall& call, const std::string& cause) {
    if (generic_.empty()) generic_ = plan(graph_, {}, config_);
    const auto first_node = [](const PlannedLaunch& launch) { return launch.nodes.front(); };
    const auto same = std::ranges::lower_bound(generic_, call.nodes.front(), {}, first_node);
    const auto add_launch = [&](const PlannedLaunch& launch) {
      launches_.emplace_back(built_in_.launch(launch)).fallback = cause;
    };
    if (same != generic_.end() && same->nodes == call.nodes) return add_launch(*same);
    for (const size_t node : call.nodes) add_launch(launch_alone(graph_, node, config_));
  }

  void end_batch() {
    if (batch_.empty()) return;
    const std::shared_ptr<const KernelFile> file = find("uberkernel");
    if (!file) refuse("it lacks uberkernel.elf");
    launches_.push_back(uberkernel_launch(graph_, file, std::exchange(batch_, {})));
  }

  const Graph& graph_;
  const KernelFolder& folder_;
  const soc::Config& config_;
  BuiltInKernels built_in_;
  std::vector<PlannedLaunch> generic_;
  std::map<std::string_view, std::shared_ptr<const KernelFile>> files_;  // null for a missing one
  std::set<std::string> missing_;
  std::vector<BackEndCall> batch_;
  std::vector<KernelLaunch> launches_;
};

}  // namespace

std::vector<KernelLaunch> folder_launches(const Graph& graph, const KernelFolder& folder,
                                          const soc::Config& config) {
  const BackEndRules rules(graph);
  const auto tensors = std::make_shared<const GgmlTensors>(graph);
  FolderPlanner planner(graph, folder, config);
  for (size_t first = 0; first < graph.nodes.size(); ++first) {
    if (graph.has_no_work(graph.nodes[first])) continue;
    BackEndCall call = rules.call_from(first);
    call.tensors = tensors;
    planner.add(call);
    first = call.nodes.back();
  }
  return planner.finish();
}

}  // namespace etsim::runtime
