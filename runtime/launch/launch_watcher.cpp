#include "runtime/launch/launch_watcher.hpp"

namespace etsim::runtime {

LaunchReport launch_watched(const WatchedLaunch& launch, std::span<const std::byte> arguments,
                            uint64_t max_cycles, LaunchWatcher* watcher, const soc::Poll& poll) {
  LaunchOptions options{.shire_mask = launch.shire_mask,
                        .minion_mask = launch.minion_mask,
                        .max_cycles = max_cycles,
                        .timed = launch.timed,
                        .poll = poll};
  if (watcher != nullptr && launch.timed) options.observer = watcher->launch_starts(launch);
  LaunchReport report = launch.device.launch(launch.kernel, arguments, options);
  if (watcher != nullptr) watcher->launch_ended(launch, report);
  return report;
}

}  // namespace etsim::runtime
