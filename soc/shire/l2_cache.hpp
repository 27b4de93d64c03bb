// A shire's L2 and scratchpad, as its own minions see them. The L2 holds its own bytes and is not coherent.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <list>

#include "soc/shire/bank_timing.hpp"
#include "soc/shire/request_queues.hpp"
#include "soc/shire/shire_ports.hpp"
#include "soc/timing/chip_view.hpp"
#include "soc/timing/tag_array.hpp"

namespace etsim::soc {

class L2Cache {
 public:
  using DirtyVisitor =
      std::function<void(uint64_t address, const Line& data, Copy::Place place, uint64_t bytes)>;

  L2Cache(ShirePorts& ports, BankTiming& timing);

  void request(Packet& packet, Cycle now);
  void returned(Packet& packet, Cycle now);
  void retry(Packet& alarm, Cycle now);
  // The packet, if any, is answered when all that the command writes has arrived.
  void command(BankCommand command, unsigned banks, Packet* packet, Cycle now);
  bool is_draining() const { return std::ranges::count(evictions_, nullptr, &Eviction::packet) != 0; }
  const AccessCounts& accesses(unsigned bank) const { return banks_[bank].accesses; }
  std::optional<HeldLine> held(uint64_t line) const {
    const unsigned entry = in_scratchpad(line) ? TagArray::kAbsent : tags_.find(line);
    if (entry == TagArray::kAbsent) return std::nullopt;
    return HeldLine{&data_[entry], tags_.is_dirty(entry)};
  }
  void forget_buffered(uint64_t line);
  void prefetch_victim(uint64_t address) const { prefetch_bytes(&data_[tags_.oldest(address)]); }
  // Starts the host on the line that a request is about to need.
  void prefetch(uint64_t address) const {
    if (const unsigned entry = tags_.find(address); entry != TagArray::kAbsent) prefetch_bytes(&data_[entry]);
  }

  // The firmware's work around a launch, which takes no simulated time.
  void absorb(uint64_t line, const Line& data, const DirtyVisitor& overflow);
  void empty(const DirtyVisitor& visit);
  void reset();

 private:
  struct PartialLine {
    Line data;
    uint64_t address;
    uint64_t bytes;
  };

  // A command to whole banks, which ends when every write up to its last has arrived.
  struct Eviction {
    Packet* packet;
    uint64_t last_write;
    uint64_t writes_left;
    Cycle walked_at;
  };

  struct Bank {
    std::array<uint32_t, 16> read_buffer{};
    unsigned next_buffer = 0;
    Cycle accepts_at = 0;
    AccessCounts accesses{};
    std::list<PartialLine> coalescing;  // oldest first
  };

  Bank& bank_of(uint64_t address) { return banks_[l2_place(address) % kBanks]; }
  Line& data_of(unsigned entry) { return data_[entry]; }

  void admit_waiting(Cycle now);
  void arbitrate(Packet& packet, Cycle now);
  void sleep_on(unsigned place);
  void serve(Packet& packet, Cycle now);
  void serve_remote(Packet& packet, Cycle now);
  void access(Packet& packet, Line& line, Cycle now);
  void miss(Packet& packet, Cycle now);
  void fill(Packet& packet, Cycle now);
  unsigned allocate(uint64_t line, Cycle now);
  void clean(Packet& packet, unsigned entry, Cycle now);
  void write_around(Packet& packet, unsigned entry, Cycle now);
  void release_partial(Bank& bank, uint64_t line, Cycle now);
  void evict_everything(Packet& packet, Cycle now);
  void await_writes(Packet* packet, Cycle now, Cycle walked_at);
  void note_written(const Packet& write, Cycle now);
  void send_in_turn(Packet& packet, Cycle now);
  void send_next(uint64_t line, Cycle now, Cycle start);
  void send_home(Packet& packet, Cycle now, Cycle start);
  void write_home(uint64_t line, const Line& data, Copy::Place place, uint64_t bytes, Cycle now);
  void drop(unsigned entry);

  ShirePorts& ports_;
  ShireContext& shire_;
  const Config::L2& config_;
  BankTiming& timing_;
  RequestQueues queues_;
  std::array<Bank, kBanks> banks_;
  TagArray tags_;
  std::span<Line> data_;
  boost::unordered_flat_map<uint64_t, PacketFifo> misses_;
  boost::unordered_flat_map<uint64_t, PacketFifo>
      turns_;  // by scratchpad line: those behind the one under way
  uint64_t writes_sent_ = 0;
  uint64_t writes_under_way_ = 0;
  std::vector<Eviction> evictions_;
};

}  // namespace etsim::soc
