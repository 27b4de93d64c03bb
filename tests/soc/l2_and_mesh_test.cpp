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

TEST_F(L2, ABankReadsALineACycleAndTheShireTwo) {
  const auto last_start = [&](unsigned step) {
    timing.reset(nullptr);
    Cycle start = 0;
    for (unsigned line = 0; line <= 64; ++line)
      start = timing.take(line * step % 16, BankTiming::Work::read, 0);
    return start;
  };
  EXPECT_EQ(last_start(16), 128) << "one sub-bank";
  EXPECT_EQ(last_start(4), 64) << "one bank";
  EXPECT_EQ(last_start(1), 32);
}

TEST_F(L2, ACopyPassesTheL2ByAndWaitsForTheOneBeforeItToTheSameLine) {
  const uint64_t place = scratchpad_address(0, kLineBytes);
  send(Request::write, kHeapBase, 0, 7);
  for (const uint64_t destination : {place, place, place + kLineBytes}) {
    Packet& copy = shire.new_packet(Request::copy_to_scratchpad, Client::nobody, kHeapBase);
    copy.operand = destination;
    cache.request(copy, 10);
  }
  ASSERT_EQ(ports.outbox.size(), 2);
  EXPECT_EQ(ports.outbox[0].source_bank, 1);
  EXPECT_EQ(ports.outbox[1].source_bank, 2);
  cache.returned(*ports.outbox[0].packet, 200);
  ASSERT_EQ(ports.outbox.size(), 3);
  EXPECT_EQ(ports.outbox[2].departure, 200 + 16);
}

TEST_F(L2, AFullBankHoldsUpTheOthersOnceItsInputIsFull) {
  constexpr uint64_t kSameBank = kBanks * kLineBytes;
  uint64_t line = kHeapBase;
  for (unsigned i = 0; i < config.l2.queue_entries + config.buffers.bank_entries; ++i)
    send(Request::read, line += kSameBank, 0);
  send(Request::read, kHeapBase + kLineBytes, 0);
  EXPECT_EQ(ports.outbox.size(), config.l2.queue_entries + 1);
  send(Request::read, line += kSameBank, 0);
  send(Request::read, kHeapBase + 2 * uint64_t{kLineBytes}, 0);
  EXPECT_EQ(ports.outbox.size(), config.l2.queue_entries + 1);
  cache.returned(*ports.outbox[0].packet, 100);
  EXPECT_EQ(ports.outbox.size(), config.l2.queue_entries + 3);
}

TEST_F(L2, AnEvictionOfEverythingEndsWhenItsWritesHaveArrived) {
  send(Request::write, kHeapBase, 0, 7);
  const Packet& eviction = send(Request::evict_whole_l2, kDramBase, 10);
  EXPECT_EQ(eviction.time, kNever);
  cache.returned(*ports.outbox.at(0).packet, 50'000);
  EXPECT_EQ(eviction.time, 50'000 + 10 + 8);
}

// The test is the shires, and a DRAM that takes 100 ns.
class LoneMesh : public testing::Test, MemoryPort {
 protected:
  static constexpr uint8_t kOneHop = 24;  // from shire 0
  static constexpr uint8_t kTenHops = 31;
  static constexpr Cycle kLead = 12;  // no message leaves sooner

  uint64_t transfer(uint64_t /*line*/, bool /*write*/, uint64_t arrival, Counters& /*counters*/) override {
    return arrival + 100'000;
  }

  // From shire 0, in the order of their delivery. Nothing is answered.
  std::vector<Cycle> arrivals(std::vector<Message> messages) {
    std::vector<Arrival> inbox;
    for (unsigned shire = 0; shire < Mesh::kStops; ++shire) mesh->stop(shire) = {&messages, &inbox};
    mesh->reset(nullptr);
    for (Message& message : messages) message.departure += kLead;
    mesh->carry(1, 0, 1);
    for (Cycle next = mesh->next_time(); next != kNever; next = mesh->next_time())
      mesh->carry(0, next, next + 1);
    std::vector<Cycle> times(inbox.size());
    std::ranges::transform(inbox, times.begin(), [](const Arrival& arrival) { return arrival.time - kLead; });
    return times;
  }

  Message message(uint8_t to, uint8_t data_bytes, Cycle departure = 0, Route route = Route::request,
                  uint8_t lane = 0) {
    return {&packet_, kHeapBase, 0, departure, route, to, data_bytes, lane};
  }

  std::unique_ptr<Mesh> mesh = std::make_unique<Mesh>(Config(), static_cast<MemoryPort&>(*this));

 private:
  Packet packet_;
};

TEST_F(LoneMesh, ATripIsEighteenCyclesAndSixForEachHop) {
  EXPECT_EQ(arrivals({message(0, 0)}), std::vector<Cycle>{18});
  EXPECT_EQ(arrivals({message(kTenHops, 0)}), std::vector<Cycle>{78});
  EXPECT_EQ(arrivals({message(kOneHop, kLineBytes, 5)}), std::vector<Cycle>{5 + 24});
  EXPECT_EQ(mesh->counters()[Counter::mesh_byte_hops], kLineBytes);
}

TEST_F(LoneMesh, EachLaneCarriesAQuarterOfALinksBytes) {
  const auto last_of = [&](uint8_t bytes, uint8_t lanes) {
    std::vector<Message> replies;
    for (unsigned i = 0; i <= 120; ++i)
      replies.push_back(message(kOneHop, bytes, 0, Route::reply, i % lanes));
    return arrivals(replies).back() - 24;
  };
  EXPECT_NEAR(last_of(kLineBytes, 1), 200, 4) << "120 lines at 38 bytes a cycle";
  EXPECT_NEAR(last_of(kLineBytes, 4), 50, 4);
  EXPECT_NEAR(last_of(kLineBytes / 2, 1), 100, 4);
  EXPECT_EQ(last_of(0, 1), 0);
}

TEST_F(LoneMesh, ARequestNeverOvertakesAnEarlierOneOfItsBankButAReplyMay) {
  EXPECT_EQ(arrivals({message(kOneHop, 0, 9), message(kOneHop, 0, 0)}), (std::vector<Cycle>{33, 35}));
  EXPECT_EQ(arrivals({message(kOneHop, 0, 9), message(kOneHop, 0, 0, Route::reply)}),
            (std::vector<Cycle>{24, 33}));
}

TEST_F(LoneMesh, AFullHomeHoldsUpWhoeverIsBehindItsCallers) {
  const Config config;
  const unsigned at_home = config.l3.queue_entries + config.buffers.port_entries;
  const auto delivered = [&](unsigned to_the_full_home, uint8_t lane) {
    std::vector messages(to_the_full_home, message(kOneHop, 0));
    messages.push_back(message(kTenHops, 0, 0, Route::request, lane));
    return arrivals(messages).size();
  };
  EXPECT_EQ(delivered(at_home, 0), at_home + 1);
  EXPECT_EQ(delivered(at_home + 1, 0), at_home);
  EXPECT_EQ(delivered(at_home + 1, 1), at_home + 1) << "another lane passes";
  EXPECT_EQ(delivered(100, 1), at_home) << "but not from the same bank, once the port is full";
}

TEST_F(LoneMesh, ATripToDramIsThereAndBackWithTheMemorysTime) {
  const Cycle arrival = arrivals({message(0, 0, 0, Route::dram_read)}).at(0);
  const uint64_t hops = mesh->counters()[Counter::mesh_byte_hops] / kLineBytes;
  EXPECT_GT(hops, 0);
  EXPECT_EQ(arrival, 2 * (18 + 6 * hops) + 60);
}

}  // namespace
}  // namespace etsim::soc
