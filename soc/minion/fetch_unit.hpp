// One hart's front end: two buffers of 32 bytes, and one request at a time for the block that follows.
#pragma once

#include <algorithm>
#include <array>

#include "soc/minion/instruction_cache.hpp"

namespace etsim::soc {

// Requests are made as late as their effects allow, because a jump cancels those not yet made.
class FetchUnit {
 public:
  struct Port {
    InstructionCache& cache;
    Cycle& last_request;  // of either hart
    unsigned minion;
    Cycle now;
  };

  void start(uint64_t pc, uint32_t dead_bytes, Cycle request) {
    origin_ = kDramBase - dead_bytes;
    restart(pc, request);
  }

  void restart(uint64_t pc, Cycle request) {
    next_block_ = arrived_end_ = block_of(pc);
    room_end_ = next_block_ + 2;
    attention_from_ = 0;
    next_request_ = request;
  }

  void redirect(const Port& port, uint64_t pc, Cycle request) {
    if (next_block_ < room_end_ && next_request_ + 1 < request) fetch(port);
    restart(pc, std::max(request, own_request_ + kHandshakeCycles + 1));
  }

  // Everything before `address` leaves the buffers by `time`.
  void drain_to(const Port& port, uint64_t address, Cycle time) {
    if (block_of(address) + 2 > room_end_) {
      if (next_block_ == room_end_) next_request_ = std::max(next_request_, time);
      room_end_ = block_of(address) + 2;
    }
    if (next_block_ < room_end_ && next_request_ <= port.now + 1) fetch(port);
  }

  // While the front end reads before this address, there is nothing to request and nothing to wait for.
  uint64_t attention_from() const { return attention_from_; }
  void note_arrivals(Cycle decoded_by) {
    if (arrived_end_ < next_block_ &&
        arrivals_[arrived_end_ % arrivals_.size()] + kBufferToDecode <= decoded_by)
      ++arrived_end_;
    attention_from_ = origin_ + uint64_t{std::min(arrived_end_, next_block_ - 1)} * 32;
  }
  bool has_arrived(uint64_t last_byte) const { return block_of(last_byte) < arrived_end_; }

  // When an instruction that ends at this byte can be in the decode stage. After a miss it is kNever,
  // and the question must be asked again at `retry_time`.
  Cycle decode_time(const Port& port, uint64_t last_byte) {
    const uint32_t block = block_of(last_byte);
    while (next_block_ <= block) {
      if (next_request_ > port.now + kLookahead) return kNever;
      if (!fetch(port) && next_request_ > port.now) return kNever;
    }
    room_end_ = std::max(room_end_, block + 2);
    arrived_end_ = block + 1;
    return arrivals_[block % arrivals_.size()] + kBufferToDecode;
  }

  Cycle retry_time() const { return next_request_; }
  void resume(Cycle time) {
    if (next_request_ == kNever) next_request_ = time;
  }

 private:
  static constexpr Cycle kLookahead = 16;

  uint32_t block_of(uint64_t address) const { return static_cast<uint32_t>((address - origin_) / 32); }

  bool fetch(const Port& port) {
    if (next_request_ - port.last_request < kHandshakeCycles)
      next_request_ = port.last_request + kHandshakeCycles;
    port.last_request = own_request_ = next_request_;
    const auto [hit, time] =
        port.cache.fetch(port.minion, kDramBase + uint64_t{next_block_} * 32, next_request_, port.now);
    next_request_ = hit ? time + 1 : time;
    if (hit) arrivals_[next_block_++ % arrivals_.size()] = time;
    return hit;
  }

  uint64_t attention_from_ = 0;
  uint64_t origin_ = kDramBase;  // of block 0
  uint32_t next_block_ = 0;
  uint32_t room_end_ = 0;     // blocks before this one have a buffer to go to
  uint32_t arrived_end_ = 0;  // blocks before this one no longer delay anything
  Cycle next_request_ = 0;
  Cycle own_request_ = 0;
  std::array<Cycle, 4> arrivals_{};
};

}  // namespace etsim::soc
