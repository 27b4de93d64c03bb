// Follows a program's copies and launches. It names and validates each launch, and knows which tensor lies
// where.
#pragma once

#include <boost/icl/interval_map.hpp>

#include "runtime/launch/launcher.hpp"
#include "workloads/program/values.hpp"

namespace etsim::workloads {

class ProgramFollower : public runtime::HostLog {
 public:
  // With a path, it also keeps the program's values there.
  ProgramFollower(bool asks_the_host, const std::optional<std::filesystem::path>& values);

  // The launcher must tell this of what it does.
  const runtime::LaunchRecord& launch(runtime::Launcher& launcher, runtime::LaunchRequest request);
  void commit();
  // Of the last launch, exact to four bytes at each end.
  std::span<const soc::AddressRange> last_changes() const { return last_changes_; }
  void note_firmware_write(soc::AddressRange range) { put(range, {}); }  // no result, and no input

  void allocated(soc::AddressRange block) override;
  void wrote(uint64_t address, std::span<const std::byte> bytes) override;
  void read(uint64_t address, std::span<const std::byte> bytes) override;
  void launched(runtime::Device& device, const runtime::LaunchRequest& request,
                const runtime::LaunchRecord& record, const runtime::Changes& changes) override;

 private:
  struct Resident {
    std::optional<runtime::Operand> tensor = {};  // once a launch has named it
    std::optional<size_t> launch = {};            // that wrote it, or else the host did
    std::optional<size_t> value = {};
  };
  using Place = std::shared_ptr<Resident>;

  Place put(soc::AddressRange range, Resident resident);
  std::vector<Place> residents_in(soc::AddressRange range) const;
  void settle(runtime::Work& work);
  void note_other_writes(const runtime::Device& device, const runtime::Work& work,
                         const runtime::Changes& changes);
  void keep_tensors(runtime::Device& device, const runtime::LaunchRecord& record, runtime::Changes changes);
  void keep_bytes(runtime::Device& device, const runtime::LaunchRequest& request,
                  const runtime::Changes& changes);

  bool asks_the_host_;
  std::optional<ValueWriter> values_;
  boost::icl::interval_map<uint64_t, Place> residents_;
  size_t launches_ = 0;
  std::vector<soc::AddressRange> last_changes_;
  std::vector<Value> uploads_;  // since the last launch

  // Of the launch under way.
  std::vector<Place> sources_;
  std::vector<Place> newly_named_;
  std::map<const runtime::Operand*, Place> results_;
};

}  // namespace etsim::workloads
