// The timed chip in plain C++: its shires and mesh, advanced a window at a time.
//
// Nothing that a minion does can reach another minion, by any path, in less than a window. So within a window
// the shires need nothing of each other, and the result does not depend on which thread runs which.
#pragma once

#include <array>
#include <memory>

#include "soc/fabric/mesh.hpp"
#include "soc/launch.hpp"
#include "soc/shire/shire.hpp"
#include "soc/support/worker_pool.hpp"
#include "soc/timing/chip_view.hpp"

namespace etsim::soc {

class Machine final : private ChipView {
 public:
  Machine(const Config& config, const AddressSpace& memory, MemoryPort& dram, WorkerPool& workers);

  void begin(const Launch& launch, const isa::Program& program, uint64_t cycles_before_launch);
  // Runs one window, and returns when the next begins: kNever once the launch is over.
  Cycle step();
  LaunchResult finish();

  Home& home_of(uint64_t line) { return shires_[l3_home(line)]->home(); }
  // Leaves the L3's tags much as a timed launch with this traffic would. Bit 0 of a line marks a write.
  void warm_l3(std::span<const uint64_t> traffic);
  // Leaves them as the firmware does before it starts this launch.
  void note_firmware(const Launch& launch);
  Shire& shire(unsigned id) { return *shires_[id]; }

 private:
  enum class Ending : uint8_t { quiet, fault, cycle_limit, endless_loop };

  using L3 = std::array<std::vector<std::byte>, kShires>;

  void save_l3(L3& l3) const;
  void restore_l3(const L3& l3);
  Minion& minion_of(unsigned hart) const;
  const isa::HartState& state(unsigned hart) const override;
  bool is_running(unsigned hart) const override;
  std::vector<OpenAccess> open_accesses(unsigned hart) const override;
  std::optional<HeldLine> in_l1(unsigned hart, uint64_t line) const override;
  std::optional<HeldLine> in_l2(unsigned shire, uint64_t line) const override;
  const Line* at_home(unsigned shire, uint64_t line) const override;

  Cycle due_time(unsigned shire) const;
  void stop_straying();
  bool any_hart_running() const;
  bool loops_for_ever();
  void report_unfinished(Shire& shire) const;

  const Config config_;
  const AddressSpace& memory_;
  WorkerPool& workers_;
  Mesh mesh_;
  Cycle window_;
  std::array<std::unique_ptr<Shire>, Mesh::kStops> shires_;
  std::array<Cycle, Mesh::kStops> next_times_{};
  WorkerPool::Job run_shire_;
  LaunchObserver* observer_ = nullptr;
  Poll poll_;
  Cycle now_ = 0;
  Cycle limit_ = 0;
  Cycle next_loop_check_ = 0;
  unsigned windows_ = 0;
  bool shires_are_apart_ = true;
  bool is_repeat_ = false;
  L3 l3_before_;
  L3 l3_after_;
  Ending ending_ = Ending::quiet;
};

}  // namespace etsim::soc
