// The two engines of `tensor_load`: one fills the L1 scratchpad, the other streams B into an FMA.
#pragma once

#include <array>

#include "soc/minion/core.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc {

class TensorLoader {
 public:
  // One operand B on its way from memory.
  struct Stream {
    tensor::TenB lines;
    std::array<Cycle, tensor::kMaxRows> arrivals;
    unsigned count = 0;
    unsigned generation = 0;
  };

  TensorLoader(Core& core, tensor::Scratchpad& scratchpad) : core_(core), scratchpad_(scratchpad) {}

  // As for the cache operations: when a CSR write that has to wait issues again.
  Cycle free_at(bool ten_b) const;
  Cycle done_at(unsigned id) const;

  void start(const tensor::Load& load, Cycle now);
  void receive(const Packet& reply, Cycle now);

  // The size of the B that awaits an FMA, or 0.
  unsigned unpaired_lines() const { return unpaired_ ? streams_[stream_].count : 0; }
  const Stream& pair();
  void discard_unpaired();
  // The FMA takes the next line of its B at `time`, which makes room for another.
  void consume(Cycle time, Cycle now);

 private:
  static constexpr unsigned kStreamCredits = 6;

  struct Engine {
    tensor::Load load;
    uint64_t pc = 0;
    uint32_t sharers = 0;
    unsigned next_source = 0;
    unsigned sources = 0;
    unsigned in_flight = 0;
    Cycle next_request = 0;
  };

  struct Started {
    tensor::Load load;
    unsigned pending = 0;
    Cycle free_at = 0;
  };

  void pump(Engine& engine, Cycle now);
  bool request(Engine& engine, Cycle now);

  Core& core_;
  tensor::Scratchpad& scratchpad_;
  Engine to_scratchpad_;
  Engine to_stream_;
  std::array<Started, 2> started_{};  // no more loads than this can have lines in flight
  unsigned loads_started_ = 0;
  std::array<unsigned, 2> pending_{};
  std::array<Cycle, 2> done_at_{};
  std::array<Stream, 2> streams_{};
  unsigned stream_ = 0;
  bool unpaired_ = false;
  uint64_t stream_requests_ = 0;
  uint64_t stream_consumed_ = 0;
  std::array<Cycle, kStreamCredits> credit_at_{};
};

}  // namespace etsim::soc
