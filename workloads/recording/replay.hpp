// Runs a recording's launches again, on its own kernels or on others, and judges each.
#pragma once

#include "runtime/launch/launcher.hpp"
#include "runtime/reference/likeness.hpp"
#include "workloads/recording/recording.hpp"

namespace etsim::workloads {

inline constexpr const char* kRecorded = "recorded";  // as a kernel's origin, and as a set of kernels

struct ReplayOptions {
  std::optional<std::filesystem::path> kernels = {};  // NAME.elf there replaces the recorded kernel NAME
  std::optional<std::string> only = {};
  bool asks_the_host = true;
  double nmse_limit = runtime::kLikeNmse;  // against the recording
};

// Throws std::invalid_argument for a bad kernel, a folder that replaces none, or a pattern that matches
// nothing.
class Replay {
 public:
  Replay(const Recording& recording, ReplayOptions options);

  // On a device that has allocated nothing. It stops after the first launch that fails.
  void run(runtime::Launcher& launcher,
           const std::function<void(const std::string& name, size_t done, size_t all)>& announce);

 private:
  struct Loaded {
    runtime::LoadedKernel kernel;
    soc::AddressRange recorded_block;
    soc::AddressRange block;
  };

  const std::shared_ptr<const runtime::KernelFile>& file_of(size_t load);
  void load(runtime::Device& device, soc::AddressRange block);
  bool launch(runtime::Launcher& launcher, const RecordedEvent& event, size_t number);

  const Recording& recording_;
  ReplayOptions options_;
  std::vector<bool> is_chosen_;
  std::map<std::string, std::shared_ptr<const runtime::KernelFile>> replacements_;
  std::map<std::pair<std::string, const std::byte*>, std::shared_ptr<const runtime::KernelFile>>
      recorded_files_;
  std::vector<Loaded> loaded_;
  uint64_t top_;
};

}  // namespace etsim::workloads
