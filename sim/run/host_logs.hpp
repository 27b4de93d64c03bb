// Any number of logs as one.
#pragma once

#include "runtime/launch/launcher.hpp"

namespace etsim::sim {

struct HostLogs final : runtime::HostLog {
  using Bytes = std::span<const std::byte>;

  void allocated(soc::AddressRange block) override { tell(&HostLog::allocated, block); }
  void spoiled(soc::AddressRange range) override { tell(&HostLog::spoiled, range); }
  void freed(uint64_t address) override { tell(&HostLog::freed, address); }
  void wrote(uint64_t address, Bytes bytes) override { tell(&HostLog::wrote, address, bytes); }
  void read(uint64_t address, Bytes bytes) override { tell(&HostLog::read, address, bytes); }
  void awaited() override { tell(&HostLog::awaited); }
  void loaded(const runtime::ElfFile& elf, uint64_t block, const runtime::LoadedKernel& kernel) override {
    tell(&HostLog::loaded, elf, block, kernel);
  }
  void launched(runtime::Device& device, const runtime::LaunchRequest& request,
                const runtime::LaunchRecord& record, const runtime::Changes& changes) override {
    tell(&HostLog::launched, device, request, record, changes);
  }

  void tell(auto method, auto&... arguments) const {
    for (HostLog* member : members) (member->*method)(arguments...);
  }

  std::vector<HostLog*> members;
};

}  // namespace etsim::sim
