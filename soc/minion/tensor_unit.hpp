// A minion's tensor unit. FMA, quant, store and reduce share the vector unit and run in the order of issue.
#pragma once

#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "soc/isa/csr.hpp"
#include "soc/minion/core.hpp"
#include "soc/minion/tensor_loader.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc {

// An operation is computed as soon as its operands are there; the vector unit stays held until it would end.
class TensorUnit {
 public:
  explicit TensorUnit(Core& core) : core_(core), loader_(core, storage_.scratchpad) {}

  // When a CSR write that has to wait for these issues again; kNever while that is not known.
  Cycle free_at(isa::Csr csr, uint64_t value) const;
  Cycle done_at(isa::Wait wait) const;

  // False if the write is an illegal instruction.
  bool start(isa::Csr csr, uint64_t value, Cycle now);
  void receive(const Packet& reply, Cycle now);

  bool idle() const { return queue_.empty(); }
  void clear_scratchpad() { storage_.scratchpad = {}; }

 private:
  struct Operation {
    std::variant<tensor::Fma, tensor::Store, tensor::Reduce, tensor::Quant> command;  // in the order of Wait
    uint64_t pc;
    Cycle time;  // when it was issued, and then how far it has got
    bool holds_vector_unit;
    const TensorLoader::Stream* stream = nullptr;
    unsigned progress = 0;
    bool begun = false;
  };

  struct Receiver {
    uint64_t pc;
    unsigned hart;
    bool in_tree;
  };

  void note_ready(const Receiver& receiver);
  bool start_fma(const tensor::Fma& fma, Cycle now);
  template <class Command>
  bool enqueue(const Command& command, uint16_t error, bool holds_vector_unit, Cycle now,
               const TensorLoader::Stream* stream = nullptr);
  void advance(Cycle now);

  // Each returns the operation's end, once that is known.
  std::optional<Cycle> run(const tensor::Fma& fma, Operation& operation, Cycle now);
  std::optional<Cycle> run(const tensor::Store& store, Operation& operation, Cycle now);
  std::optional<Cycle> run(const tensor::Reduce& reduce, Operation& operation, Cycle now);
  std::optional<Cycle> run(const tensor::Quant& quant, Operation& operation, Cycle now);
  Packet& send_message(Client client, unsigned partner, Cycle time);

  isa::HartState& hart() { return core_.harts[0].state; }
  bool has_scratchpad() const { return core_.cache_control.mode == L1Mode::scratchpad; }
  const Config::Tensor& config() const { return core_.shire.config.tensor; }

  Core& core_;
  tensor::Storage storage_;
  TensorLoader loader_;
  std::deque<Operation> queue_;
  std::array<Cycle, 4> done_at_{};
  Cycle last_end_ = 0;
  Cycle vector_held_until_ = 0;
  unsigned unacknowledged_rows_ = 0;
  Cycle acknowledged_at_ = 0;
  std::vector<Receiver> ready_partners_;
};

}  // namespace etsim::soc
