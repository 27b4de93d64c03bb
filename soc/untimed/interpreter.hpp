// Runs one shire's harts for their results alone.
//
// The shires run side by side for a round. A hart that needs anything outside its shire stops before that
// instruction, and executes it between rounds, alone and in the order of the harts' numbers.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "soc/arch/cache_command.hpp"
#include "soc/arch/kernel_abi.hpp"
#include "soc/arch/loop_watch.hpp"
#include "soc/arch/outcome_log.hpp"
#include "soc/isa/access.hpp"
#include "soc/isa/program.hpp"
#include "soc/tensor/commands.hpp"
#include "soc/untimed/shire_view.hpp"
#include "soc/untimed/translator.hpp"

namespace etsim::soc::untimed {

struct Hart {
  // A wait takes time on the card, and kernels count on their neighbours' having cleared a flag meanwhile.
  // So a hart's first one, after its start or a credit, outlasts the turn that such a store may be put off.
  static constexpr uint8_t kTurnsOfFirstWait = 2;

  enum class Status : uint8_t { finished, running, needs_the_chip, waiting };

  isa::HartState state;
  uint64_t retired = 0;
  LoopWatch loop;
  Status status = Status::finished;
  bool just_released = false;  // it has taken a credit, and stored nothing since but to its stack
  uint8_t turns_to_wait = kTurnsOfFirstWait;
};

class Interpreter {
 public:
  using Chip = std::span<Interpreter* const>;

  Interpreter(const AddressSpace& memory, const Launch& launch, const isa::Program& program,
              Translator* translator, unsigned id, uint64_t cycles_before_launch, Chip chip);

  // Each returns whether any instruction was executed.
  bool run_round();
  bool run_alone();

  std::span<Hart> harts() { return harts_; }
  OutcomeLog& log() { return log_; }
  const Barriers& barriers() const { return barriers_; }
  ShireView& view() { return view_; }

 private:
  enum class Step : uint8_t { done, needs_the_chip, waiting, ended, gives_way };

  struct TensorState {
    tensor::Storage storage;
    tensor::TenB ten_b{};
    unsigned ten_b_lines = 0;
  };
  struct Minion {
    CacheControl cache_control;
    std::unique_ptr<TensorState> tensor;
    tensor::Reduce reduce;  // under way if it has a role
  };

  // A turn ends at the first taken jump after so many instructions, or among the shires alone after just
  // those.
  void run(Hart& hart, int64_t budget);
  bool run_translated(Hart& hart, int64_t& left);
  bool goes_on(Hart& hart, Step step);
  Step step(Hart& hart, const isa::Instruction& in);
  bool gather_neighbours(isa::HartState& state, const isa::Instruction& in);
  const Line* line_at_hand(uint64_t address);
  Step load(Hart& hart, const isa::Instruction& in);
  Step step_slowly(Hart& hart, const isa::Instruction& in);
  Step access_memory(Hart& hart, const isa::Instruction& in);
  Step access_one(Hart& hart, const isa::Instruction& in, const isa::Target& target);
  Step access_register(Hart& hart, const isa::Instruction& in, uint64_t address);
  Step illegal(Hart& hart);

  // commands.cpp
  Step access_csr(Hart& hart, const isa::Instruction& in);
  Step cache_operation(Hart& hart, const CacheCommand& command);
  Step tensor_operation(Hart& hart, isa::Csr csr, uint64_t value);
  Step tensor_load(Hart& hart, const tensor::Load& load);
  Step tensor_store(Hart& hart, const tensor::Store& store);
  Step system_call(Hart& hart);
  bool meet_partner(unsigned number);
  void note_mode_change(Minion& minion, L1Mode from);

  Minion& minion_of(const Hart& hart) { return minions_[hart.state.id / kHartsPerMinion % kMinionsPerShire]; }
  TensorState& tensor_of(const Hart& hart);

  const AddressSpace& memory_;
  const isa::Program& program_;
  Translator* const translator_;  // or null
  const unsigned id_;
  const uint64_t cycles_before_launch_;
  const Chip chip_;
  bool alone_ = false;
  bool signalled_another_shire_ = false;
  OutcomeLog log_;
  Barriers barriers_;
  ShireView view_;
  std::array<Minion, kMinionsPerShire> minions_;
  std::array<Hart, kHartsPerShire> harts_;
};

}  // namespace etsim::soc::untimed
