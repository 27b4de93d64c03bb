// The L2 and the mesh alone: when each answers, to the cycle.
#include <gtest/gtest.h>

#include "soc/fabric/mesh.hpp"
#include "soc/shire/l2_cache.hpp"
#include "tests/soc/lone_shire.hpp"

namespace etsim::soc {
namespace {

// The test is the minions, and the mesh.
class L2 : public test::LoneShire {
 protected:
  L2() {
    ports.minions[0] = shire.arena.make<Minion>(shire, instructions, 0, std::span(ports.minions).first(1));
    timing.reset(nullptr);
    cache.reset();
  }

  Packet& send(Request request, uint64_t address, Cycle now, uint64_t value = 0) {
    Packet& packet = shire.new_packet(request, Client::miss_handler, address);
    packet.time = kNever;
    packet.minion = 0;
    packet.bytes = kWholeLine;
    std::memcpy(&packet.data, &value, sizeof value);
    if (request == Request::evict) packet.level = Level::l3;
    cache.request(packet, now);
    return packet;
  }

  ShirePorts ports{shire};
  InstructionCache instructions{shire, 0};
  BankTiming timing{config.l2};
  L2Cache cache{ports, timing};
};

TEST_F(L2, TwoMissesOfALineShareOneFill) {
  const Packet& first = send(Request::read, kHeapBase, 10);
  const Packet& second = send(Request::read, kHeapBase, 11);
  ASSERT_EQ(ports.outbox.size(), 1);
  EXPECT_EQ(ports.outbox[0].departure, 10 + 16);
  EXPECT_EQ(ports.outbox[0].destination, l3_home(kHeapBase));
  EXPECT_EQ(first.time, kNever);

  Packet& fill = *ports.outbox[0].packet;
  const uint64_t value = 42;
  std::memcpy(&fill.data, &value, sizeof value);
  cache.returned(fill, 102);
  EXPECT_EQ(first.time, 102 + 10 + 8);
  EXPECT_EQ(second.time, first.time + 1) << "a neighbourhood takes a reply a cycle";
  EXPECT_EQ(second.data.element<uint64_t>(0), value);
}

TEST_F(L2, AReadTakesTheArrayOnceAndThenTheReadBuffer) {
  send(Request::write, kHeapBase, 0, 7);
  EXPECT_EQ(send(Request::read, kHeapBase, 100).time, 100 + 21 + 8);
  const Packet& again = send(Request::read, kHeapBase, 200);
  EXPECT_EQ(again.time, 200 + 10 + 8);
  EXPECT_EQ(again.data.element<uint64_t>(0), 7);
  EXPECT_TRUE(ports.outbox.empty()) << "the write of a whole line fetches nothing";
}

TEST_F(L2, AWriteHoldsItsSubBankForFourCycles) {
  for (const Cycle gap : {3, 4, 5}) {
    const Cycle now = 100 * gap;
    send(Request::write, kHeapBase, now);
    EXPECT_EQ(send(Request::read, kHeapBase, now + gap).time, now + std::max<Cycle>(gap, 4) + 21 + 8);
  }
}

TEST_F(L2, AnEvictSendsTheDirtyBytesAheadOfItselfAndDropsTheLine) {
  send(Request::write, kHeapBase, 0, 7);
  send(Request::evict, kHeapBase, 100);
  send(Request::read, kHeapBase, 200);
  ASSERT_EQ(ports.outbox.size(), 3);
  EXPECT_EQ(ports.outbox[0].packet->data.element<uint64_t>(0), 7);
  EXPECT_EQ(ports.outbox[1].packet->request, Request::evict);
  EXPECT_EQ(ports.outbox[2].packet->client, Client::l2_fill);
}

// The test is the shires, and a DRAM that takes 100 ns.
class LoneMesh : public testing::Test, MemoryPort {
 protected:
  static constexpr uint8_t kOneHop = 24;  // from shire 0
  static constexpr uint8_t kTenHops = 31;

  uint64_t transfer(uint64_t /*line*/, bool /*write*/, uint64_t arrival, Counters& /*counters*/) override {
    return arrival + 100'000;
  }

  // From shire 0.
  std::vector<Cycle> arrivals(std::vector<Message> messages) {
    std::vector<Arrival> inbox;
    std::array<Mesh::Stop, Mesh::kStops> stops;
    stops.fill({&messages, &inbox});
    mesh->reset(nullptr);
    mesh->carry(stops, 1, 0);
    std::vector<Cycle> times(inbox.size());
    std::ranges::transform(inbox, times.begin(), &Arrival::time);
    return times;
  }

  Message message(uint8_t to, bool carries_data, Cycle departure = 0, Route route = Route::request) {
    return {&packet_, kHeapBase, 0, departure, route, to, carries_data};
  }

  std::unique_ptr<Mesh> mesh = std::make_unique<Mesh>(Config(), static_cast<MemoryPort&>(*this));

 private:
  Packet packet_;
};

TEST_F(LoneMesh, ATripIsEighteenCyclesAndSixForEachHop) {
  EXPECT_EQ(arrivals({message(0, false), message(kOneHop, true, 5), message(kTenHops, false)}),
            (std::vector<Cycle>{18, 5 + 24, 78}));
  EXPECT_EQ(mesh->counters()[Counter::mesh_byte_hops], kLineBytes);
}

TEST_F(LoneMesh, OnlyDataQueuesForALink) {
  EXPECT_EQ(arrivals(std::vector(101, message(kOneHop, false))).back(), 24);
  EXPECT_EQ(arrivals(std::vector(101, message(kOneHop, true))).back(), 24 + 41)
      << "100 lines at 153 bytes a cycle";
}

TEST_F(LoneMesh, ARequestNeverOvertakesAnEarlierOneButAReplyMay) {
  EXPECT_EQ(arrivals({message(kOneHop, true, 9), message(kOneHop, false, 0)}), (std::vector<Cycle>{33, 33}));
  EXPECT_EQ(arrivals({message(kOneHop, true, 9), message(kOneHop, false, 0, Route::reply)}),
            (std::vector<Cycle>{33, 24}));
}

TEST_F(LoneMesh, ATripToDramIsThereAndBackWithTheMemorysTime) {
  const Cycle arrival = arrivals({message(0, true, 0, Route::dram_read)}).at(0);
  const uint64_t hops = mesh->counters()[Counter::mesh_byte_hops] / kLineBytes;
  EXPECT_GT(hops, 0);
  EXPECT_EQ(arrival, 2 * (18 + 6 * hops) + 60);
}

}  // namespace
}  // namespace etsim::soc
