// How a shire's harts ended: what they returned, or what stopped them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "soc/arch/kernel_abi.hpp"
#include "soc/arch/loop_watch.hpp"
#include "soc/counters.hpp"
#include "soc/isa/csr.hpp"
#include "soc/isa/program.hpp"
#include "soc/launch.hpp"

namespace etsim::soc {

class OutcomeLog {
 public:
  void count(const isa::Instruction& in) { ++issued_[in.kind]; }

  // The hart has made the system call that ends it.
  void returned(const isa::HartState& hart);

  // Each of these stops the launch.
  void illegal_instruction(const isa::HartState& hart, const isa::Program& program);
  void bad_address(const isa::HartState& hart, uint64_t pc, Refusal refusal);
  void strayed_too_far(const isa::HartState& hart);
  void too_many_requests(const isa::HartState& hart, uint64_t limit);

  // A cache or tensor operation cannot use this line. That sets `tensor_error`, but in a scratchpad it is a
  // bus error, which stops the launch.
  void command_fault(isa::HartState& hart, uint64_t pc, uint64_t address);

  // A hart that was still running when the launch ended.
  void unfinished(const isa::HartState& hart, std::string_view kind, std::string message);
  void out_of_cycles(const isa::HartState& hart, const isa::Program& program, uint64_t limit);
  void stopped_by_another(const isa::HartState& hart);
  void endless_loop(const isa::HartState& hart, const isa::Program& program, const LoopWatch& watch);
  // The launch goes on here, so that its other mistakes show too.
  void lost_receiver(unsigned hart, uint64_t pc, unsigned earlier, unsigned sender);

  bool stopped() const { return stopped_; }
  void add_to(LaunchResult& result) const;

  Counters counters;
  bool read_a_counter = false;

 private:
  void keep(const isa::HartState& hart, FailedHart failure);
  void hung(const isa::HartState& hart, uint64_t pc, std::string message);
  void fail(const isa::HartState& hart, FailedHart failure, std::string_view kind, std::string message);

  std::array<uint64_t, 2 * static_cast<size_t>(isa::Unit::microcode)> issued_{};
  std::map<int64_t, uint32_t> returns_;
  std::vector<Finding> findings_;
  std::map<uint32_t, FailedHart> failed_harts_;
  bool stopped_ = false;
};

// Merges it with an earlier one of the same kind at the same instruction.
void add_finding(std::vector<Finding>& findings, const Finding& finding);

// What a hart is waiting for, given the CSR write that it is stuck at.
std::string describe_wait(const isa::HartState& hart, const isa::Instruction& in,
                          const Barriers& barriers = {});

}  // namespace etsim::soc
