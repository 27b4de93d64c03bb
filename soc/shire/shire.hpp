// A shire: 32 minions, their instruction caches, and the cache that they share with the mesh.
#pragma once

#include <array>
#include <vector>

#include "soc/shire/home.hpp"
#include "soc/shire/l2_cache.hpp"
#include "soc/shire/shire_ports.hpp"

namespace etsim::soc {

class Shire {
 public:
  Shire(const Config& config, const AddressSpace& memory, unsigned id);

  void begin_launch(const Launch& launch, const isa::Program& program, uint64_t cycles_before_launch);

  // Runs the minions through the window, and the cache as far as their requests are then known.
  void run(Cycle window_start, Cycle window_end, unsigned turn);
  // The start of the first window in which it has anything to do, arrivals aside.
  Cycle next_time() const { return next_time_; }
  // How far the cache runs ahead of the minions.
  static Cycle cache_lead(const Config& config) { return kRequestLead + config.neighbourhood.request_cycles; }

  // The firmware's eviction of every L1 and the L2.
  void evict_caches(const L2Cache::DirtyVisitor& visit);

  template <class Visitor>
  void for_each_minion(Visitor&& visit) {
    for (uint32_t rest = started_; rest != 0; rest &= rest - 1)
      visit(*ports_.minions[std::countr_zero(rest)]);
  }

  ShireContext& context() { return context_; }
  Minion& minion(unsigned number) { return *ports_.minions[number]; }
  const L2Cache& l2() const { return l2_; }
  Home& home() { return home_; }
  std::vector<Message>& outbox() { return ports_.outbox; }
  std::vector<Arrival>& inbox() { return inbox_; }
  void add_to(LaunchResult& result);

 private:
  void run_minions(Cycle window_start, Cycle window_end, unsigned turn);
  void prefetch_for(const Packet& packet);
  void handle(Packet& packet);
  void route_request(Packet& packet, Cycle now);
  Packet* gather_cooperating(Packet& packet);
  void serve_flat(Packet& packet, Cycle now);
  bool access_register(Packet& packet, Cycle now, Cycle time);
  void send_message(Packet& packet, Cycle now);
  void deliver_message(const Packet& packet, Cycle time);

  ShireContext context_;
  ShirePorts ports_;
  BankTiming timing_;
  L2Cache l2_;
  Home home_;
  Cycle next_time_ = kNever;
  uint32_t started_ = 0;
  std::array<Cycle, kNeighbourhoods> request_path_free_at_{};
  std::vector<Packet*> cooperating_;
  std::vector<Arrival> inbox_;
};

}  // namespace etsim::soc
