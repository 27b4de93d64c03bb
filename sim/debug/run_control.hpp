// Where a launch stops for a debugger. It stops as a whole, inside a call of its observer, so no cycle
// changes.
//
// To get past a breakpoint GDB removes it and steps one thread alone, but one hart cannot run without the
// others, whose hits would be lost. So such a step is made on a picture of the hart, and the chip follows
// later.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "sim/debug/hart_picture.hpp"
#include "soc/launch.hpp"

namespace etsim::sim::debug {

// GDB's numbers.
enum class Signal : uint8_t { interrupt = 2, illegal = 4, trap = 5, abort = 6, segmentation = 11 };

struct Watchpoint {
  enum Kind : uint8_t { write = 2, read, access };

  Kind kind;
  uint64_t address;
  uint64_t size;

  auto operator<=>(const Watchpoint&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Stop {
  unsigned hart;
  Signal signal = Signal::trap;
  std::string message = {};
  std::optional<Watchpoint> watchpoint = {};  // with the address that was touched
};

// A finding of the checker's, at the hart's instruction with this number.
struct PlannedStop {
  unsigned hart;
  uint64_t instruction;
  std::string message;
};

struct Resumption {
  std::set<unsigned> steps;
  std::optional<std::set<unsigned>> only;  // the harts that GDB expects to hear from, unless it is all
};

// All of it runs on one thread.
class RunControl final : public soc::LaunchObserver {
 public:
  class Client {
   public:
    virtual ~Client() = default;

    virtual void serve(const Stop& stop) = 0;  // until the launch is to go on
    virtual bool is_interrupted() = 0;
    virtual void ended(bool has_findings) = 0;
  };

  RunControl(Client& client, std::vector<unsigned> harts, std::vector<PlannedStop> planned);
  ~RunControl() override;

  soc::ShireObserver* shire(unsigned id) override;
  void started(const soc::ChipView& chip) override;
  void window_ended(uint32_t cycle) override;
  void stopped(const soc::LaunchResult& result) override;

  const std::vector<unsigned>& harts() const { return started_; }
  bool has_returned(unsigned hart) const { return !chip_->is_running(hart); }
  uint32_t cycle() const { return cycle_; }
  HartPicture picture(unsigned hart) const;
  const MemoryView& memory() const { return *memory_; }

  // The stop that follows at once, if the chip need not run for it.
  std::optional<Stop> resume(const Resumption& resumption);

  std::multiset<uint64_t> breakpoints;
  std::multiset<Watchpoint> watchpoints;

 private:
  class Shire;
  static constexpr uint64_t kNone = ~uint64_t{0};

  // Instructions are counted from 0.
  struct Hart {
    uint64_t issued = 0;
    uint64_t shown = kNone;    // at which GDB last saw it stop
    uint64_t watched = kNone;  // for which it has been told of a watchpoint
    uint64_t step_to = kNone;
    std::optional<HartPicture> ahead;  // at `shown`, until the chip gets there

    uint64_t position() const { return ahead ? shown : issued; }
  };

  void reach(const isa::HartState& state, const isa::Instruction& in, uint32_t cycle);
  void access_by_command(soc::Site site, uint64_t line, uint64_t bytes, bool writes);
  void stop(const Stop& stop);
  std::optional<Stop> watch(unsigned id, const isa::Instruction& in);
  std::optional<Watchpoint> watchpoint_on(unsigned hart, uint64_t address, uint64_t bytes,
                                          isa::Direction direction) const;
  const isa::Instruction& instruction_at(unsigned hart, uint64_t pc);

  Client& client_;
  std::vector<unsigned> started_;
  std::multimap<std::pair<unsigned, uint64_t>, std::string> planned_;
  bool has_findings_;
  std::vector<std::unique_ptr<Shire>> shires_;
  std::vector<Hart> harts_{soc::kHartIds};
  std::optional<std::set<unsigned>> only_;
  std::map<uint64_t, isa::Instruction> decoded_;
  const soc::ChipView* chip_ = nullptr;
  std::optional<MemoryView> memory_;
  uint32_t cycle_ = 0;
  uint64_t windows_ = 0;
  bool is_over_ = false;
};

}  // namespace etsim::sim::debug
