// `--check`: finds the mistakes that the card lets pass in silence. docs/checking.md explains the rules.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/code_map.hpp"
#include "sim/check/launch_check.hpp"
#include "sim/instrument/instrument.hpp"
#include "sim/result/finding.hpp"

namespace etsim::sim::check {

Finding finding_of(const HazardList::Entry& entry, const runtime::WatchedLaunch& launch,
                   const MemoryLayout& layout, const runtime::CodeMap& code);

class Checker final : public Instrument {
 public:
  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& launch) override;
  std::optional<std::string> settings() const override { return "check"; }
  std::string take_notes() override;
  void recall(std::string notes) override;
  void launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) override;
  void print_causes() const override;
  void print() const override;
  void add_to(boost::json::object& result) const override;
  bool found_errors() const override { return errors() != 0; }

  const std::vector<Finding>& findings() const { return findings_; }  // and notes

 private:
  size_t errors() const;
  void finish_observing();

  std::unique_ptr<LaunchCheck> current_;
  std::vector<HazardList::Entry> hazards_;  // of the launch that is ending
  ScratchpadHistory scratchpads_;
  std::map<std::string, runtime::CodeMap> code_maps_;  // by ELF
  std::vector<Finding> findings_;
  mutable size_t printed_ = 0;
  unsigned launches_ = 0;
  unsigned checked_launches_ = 0;
  bool has_gaps_ = false;
  uint64_t stack_bytes_ = 0;
  uint64_t peak_stack_bytes_ = 0;
  uint64_t stack_room_ = soc::kStackBytes;  // of that launch
};

}  // namespace etsim::sim::check
