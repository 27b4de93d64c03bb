// Executions of one launch that can be undone. Each is a pure function of the code, the arguments, the pages
// that it uses and, if timed, the L3. So the cache can stand in for it.
#pragma once

#include "runtime/launch/l3_history.hpp"
#include "runtime/launch/launch_request.hpp"
#include "runtime/os/entry_cache.hpp"

namespace etsim::runtime {

struct SamplingOptions {
  // The host gives each launch its inputs, and none finds anything in the scratchpads. Then the cache can
  // stand in for untimed launches too.
  bool independent = false;
  bool has_host_pointers =
      false;  // among the arguments; they differ from run to run, and mean nothing on the card
  EntryCache* cache = nullptr;
  Digest simulator{};  // its sources and its configuration
  // Of several processes that fill one cache, each times a share of the kinds.
  unsigned share = 0;
  unsigned shares = 1;
};

Digest firmware_digest(const soc::FirmwareOptions& options);

// Each call of `swap` undoes the launch, or does it again.
struct Trial {
  LaunchReport report;
  Changes changes;
  soc::Trail trail;

  bool is_repeatable() const { return report.succeeded() && !report.read_a_counter && !report.strayed; }
  bool has_no_fault() const;  // though it may have run out of cycles
  void swap(Device& device);
};

class Trials {
 public:
  Trials(Device& device, const SamplingOptions& sampling, const LaunchRequest& request,
         const LaunchOptions& options);

  // Both leave its effects in place. The first does not ask the cache.
  Trial run(bool timed, soc::LaunchObserver* observer = nullptr, std::optional<uint64_t> max_cycles = {});
  Trial untimed();

  // Starts, and ends, with `untimed` undone. The result has no scratchpads.
  Trial timed(Trial& untimed, const Footprint& footprint, const L3History& history, LaunchWatcher* watcher,
              const WatchedLaunch& watched, uint64_t max_cycles);

  bool simulated() const { return simulated_; }

 private:
  Digest key();  // of all but the pages
  // Nothing if some are not mapped.
  std::optional<Digest> digest_of_pages(std::span<const soc::AddressRange> pages);

  Device& device_;
  const SamplingOptions& sampling_;
  const LaunchRequest& request_;
  const LaunchOptions& options_;
  std::vector<std::byte> arguments_;  // as the keys have them
  std::optional<Digest> key_;
  std::optional<Digest> inputs_;  // the untimed launch's pages, before it
  bool simulated_ = false;
};

}  // namespace etsim::runtime
