// Writes a recording: all that the host did with the card, and what each launch changed.
#pragma once

#include <map>

#include "runtime/launch/launcher.hpp"
#include "workloads/recording/entry_file.hpp"

namespace etsim::workloads {

class Recorder : public runtime::HostLog {
 public:
  struct Subject {
    std::string name;
    bool is_program = false;
    std::optional<uint32_t> tokens = {};  // of a trace
  };

  Recorder(const std::filesystem::path& path, const Subject& subject);

  void filled(uint64_t address, std::span<const std::byte> bytes);  // a trace's input, which no copy brings
  void finish();                                                    // without a launch, it leaves no file

  void allocated(soc::AddressRange block) override;
  void spoiled(soc::AddressRange range) override;
  void freed(uint64_t address) override;
  void wrote(uint64_t address, std::span<const std::byte> bytes) override;
  void read(uint64_t address, std::span<const std::byte> bytes) override;
  void loaded(const runtime::ElfFile& elf, uint64_t block, const runtime::LoadedKernel& kernel) override;
  void launched(runtime::Device& device, const runtime::LaunchRequest& request,
                const runtime::LaunchRecord& record, const runtime::Changes& changes) override;
  void awaited() override;

 private:
  EntryWriter file_;
  std::map<uint64_t, size_t> loads_by_entry_;
  size_t loads_ = 0;
};

}  // namespace etsim::workloads
