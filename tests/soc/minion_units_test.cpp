// The turn-taking and the load-store unit alone, as docs/minion.md describes them.
#include <gtest/gtest.h>

#include <random>

#include "soc/minion/load_store_unit.hpp"
#include "tests/soc/lone_shire.hpp"

namespace etsim::soc {
namespace {

class Turns : public test::LoneShire {};

TEST_F(Turns, AgreeWithASchedulerThatGoesCycleByCycle) {
  std::mt19937_64 random(1);
  Core core(shire, 0);
  for (int trial = 0; trial < 5000; ++trial) {
    for (Hart& hart : core.harts) {
      hart.asleep = random();
      for (int thinning = 0; thinning < trial % 3; ++thinning) hart.asleep &= random();
      hart.empty = trial % 5 == 0 ? random() : 0;
    }
    bool second_was_last = core.second_hart_was_last = trial % 2 == 0;
    core.bids_changed = true;
    for (Cycle cycle = 0; cycle < 64; ++cycle) {
      const bool first_bids = isa::bit(core.harts[0].bids(), cycle);
      const bool second_bids = isa::bit(core.harts[1].bids(), cycle);
      const bool second_wins = second_bids && !(first_bids && second_was_last);
      if (first_bids || second_bids) second_was_last = second_wins;
      ASSERT_EQ(core.owner(cycle), second_wins ? 1 : 0) << "trial " << trial << ", cycle " << cycle;
    }
  }
}

// The test is the pipeline, and the memory below the L1.
class LoadStore : public test::LoneShire {
 protected:
  static constexpr unsigned kT0 = 5;
  static constexpr std::array<uint32_t, 2> kCode{0x00053283, 0x00553023};  // ld t0, 0(a0) and sd t0, 0(a0)

  LoadStore() {
    core.reset();
    unit.reset();
    hart.ready_at = core.harts[1].ready_at = kNever;
  }

  bool load(uint64_t address, Cycle now) {
    hart.state.x[10] = address;
    return unit.issue<false>(hart, program.at(kHeapBase), now);
  }

  void answer(Packet& request, uint64_t value, Cycle now) {
    std::memcpy(&request.data, &value, sizeof value);
    unit.receive(request, now);
  }

  isa::Program program{kHeapBase, std::as_bytes(std::span(kCode)), true};
  Core core{shire, 0};
  LoadStoreUnit unit{core};
  Hart& hart = core.harts[0];
};

TEST_F(LoadStore, AMissIsReplayedThreeCyclesAfterItsLineAndUsableFourLater) {
  EXPECT_FALSE(load(kHeapBase, 0));
  const std::vector<Packet*> sent = sent_packets();
  ASSERT_EQ(sent.size(), 1);
  EXPECT_EQ(sent[0]->address, kHeapBase);
  EXPECT_EQ(sent[0]->time, 11) << "at the bank";
  EXPECT_EQ(unit.next_event(), kNever);

  answer(*sent[0], 42, 40);
  unit.run(40, 43);
  EXPECT_TRUE(isa::bit(hart.missing, kT0));
  EXPECT_EQ(hart.state.x[kT0], 0);
  unit.run(43, 44);
  EXPECT_EQ(hart.missing, 0);
  EXPECT_EQ(hart.state.x[kT0], 42);
  EXPECT_EQ(hart.ready[kT0], 47);

  EXPECT_EQ(unit.misses(), 1);
  load(kHeapBase + 8, 50);
  EXPECT_EQ(unit.misses(), 1);
  EXPECT_EQ(hart.ready[kT0], 54);
  EXPECT_TRUE(unit.idle());
}

TEST_F(LoadStore, AThirdLineWaitsForOneOfTheTwoHandlers) {
  for (const Cycle line : {0, 1, 2}) load(kHeapBase + line * kLineBytes, line);
  const std::vector<Packet*> sent = sent_packets();
  ASSERT_EQ(sent.size(), 2);
  answer(*sent[0], 0, 40);
  unit.run(40, 44);
  EXPECT_EQ(unit.misses(), 2) << "the older access has this cycle";
  unit.run(44, 45);
  EXPECT_EQ(unit.misses(), 3);
}

TEST_F(LoadStore, TheNinthAccessFindsTheReplayQueueFull) {
  for (Cycle now = 0; now < 8; ++now) {
    EXPECT_EQ(unit.room_at(now), now);
    load(kHeapBase + 8 * now, now);
  }
  EXPECT_EQ(unit.room_at(8), kNever);
  EXPECT_EQ(sent_packets().size(), 1);
}

TEST_F(LoadStore, AStoreChangesTheL1sCopyAndNotMemory) {
  hart.state.x[10] = kHeapBase;
  hart.state.x[kT0] = 7;
  unit.issue<true>(hart, program.at(kHeapBase + 4), 0);
  answer(*sent_packets().at(0), 1, 20);
  unit.run(20, 30);
  hart.state.x[kT0] = 0;
  load(kHeapBase, 30);
  EXPECT_EQ(hart.state.x[kT0], 7);
  EXPECT_EQ(memory.line(kHeapBase).element<uint64_t>(0), 0);
}

}  // namespace
}  // namespace etsim::soc
