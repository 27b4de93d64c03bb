// The plain C++ parts that the timing model is built from.
#include <gmock/gmock.h>

#include "soc/fabric/dram_channel.hpp"
#include "soc/timing/calendar.hpp"
#include "soc/timing/event_queue.hpp"
#include "soc/timing/tag_array.hpp"

namespace etsim::soc {
namespace {

TEST(Calendar, WorkWaitsExactlyUntilEarlierWorkEnds) {
  for (const uint64_t time : {3, 4, 5}) {
    Calendar calendar(4, 8);
    EXPECT_EQ(calendar.book(0, 4), 0);
    EXPECT_EQ(calendar.book(time, 4), std::max<uint64_t>(time, 4));
  }
}

TEST(Calendar, AQueueRunsOnAcrossPeriodsAndLeavesEarlierOnesFree) {
  Calendar calendar(4, 64);
  for (uint64_t i = 0; i < 50; ++i) EXPECT_EQ(calendar.book(32, 6), 32 + 6 * i);
  EXPECT_EQ(calendar.book(2, 6), 2);
}

TEST(EventQueue, DeliversByTimeThenOrderNearAndFar) {
  const std::vector<std::pair<Cycle, uint32_t>> sorted{{5, 1}, {5, 2}, {255, 0}, {256, 0}, {9000, 0}};
  std::array<Packet, 5> packets{};
  EventQueue queue;
  for (const size_t i : {4, 1, 3, 0, 2}) {
    std::tie(packets[i].time, packets[i].order) = sorted[i];
    queue.push(packets[i]);
  }
  std::vector<std::pair<Cycle, uint32_t>> delivered;
  const auto note = [&](const Packet& packet) { delivered.emplace_back(packet.time, packet.order); };
  queue.drain(256, note);
  EXPECT_EQ(delivered.size(), 3);
  EXPECT_EQ(queue.next_time(), 256);
  queue.drain(9001, note);
  EXPECT_EQ(delivered, sorted);
  EXPECT_EQ(queue.next_time(), kNever);
  EXPECT_THROW(queue.push(packets[4]), std::logic_error);
}

TEST(TagArray, TheFifthLineOfASetReplacesTheLeastRecentlyUsed) {
  Arena arena;
  TagArray tags(1024, 6, arena);
  const auto line = [](uint64_t number) { return kHeapBase + 256 * number; };
  for (unsigned i = 0; i < kWays; ++i) EXPECT_EQ(tags.allocate(line(i)).address, kNoLine);
  EXPECT_EQ(tags.allocate(line(0) + kLineBytes).address, kNoLine);
  tags.touch(tags.find(line(0)));
  tags.set_dirty(tags.find(line(1)), true);
  const TagArray::Victim victim = tags.allocate(line(4));
  EXPECT_EQ(victim.address, line(1));
  EXPECT_TRUE(victim.dirty);
  EXPECT_FALSE(tags.is_dirty(victim.entry));
  EXPECT_EQ(tags.find(line(1)), TagArray::kAbsent);
}

TEST(DramChannel, LatencyDependsOnTheRowThatIsOpen) {
  const Config::Dram dram;
  const uint64_t hit = dram.read_ps + dram.burst_ps + dram.controller_ps;
  DramChannel channel(dram);
  const auto latency = [&](uint64_t row, uint64_t at) {
    return channel.access(row << 18, false, at).done - at;
  };
  EXPECT_EQ(latency(0, 0), hit + dram.activate_ps);
  EXPECT_EQ(latency(0, 500'000), hit);
  EXPECT_EQ(latency(1, 1'000'000), hit + dram.precharge_ps + dram.activate_ps);
}

TEST(DramChannel, AnAccessJoinsAPlannedVisitToItsRow) {
  DramChannel channel(Config::Dram{});
  channel.access(0, false, 0);
  const auto other_row = channel.access(1 << 18, false, 0);
  const auto first_row = channel.access(0, false, 0);
  EXPECT_TRUE(first_row.row_was_open);
  EXPECT_LT(first_row.done, other_row.done);
}

TEST(DramChannel, WritesShareATurnOfTheBus) {
  const auto end_with = [](uint32_t batch_lines) {
    const Config::Dram dram{.batch_lines = batch_lines};
    DramChannel channel(dram);
    for (unsigned line = 0; line < 48; ++line) channel.access(0, line % 2 != 0, 0);
    return static_cast<double>(channel.access(0, false, 0).done);
  };
  const double turn = 2.0 * Config::Dram{}.turnaround_ps;
  EXPECT_NEAR(end_with(1) - end_with(4), (24 - 6) * turn, 2 * turn);
}

TEST(DramChannel, RefreshesAtItsOwnPhase) {
  const Config::Dram dram;
  const uint64_t half = dram.refresh_interval_ps / 2;
  const uint64_t arrival = half - dram.refresh_ps;
  EXPECT_LT(DramChannel(dram).access(0, false, arrival).done, half);
  EXPECT_GT(DramChannel(dram, half).access(0, false, arrival).done, half);
}

TEST(DramChannel, ARefreshDelaysAnAccessAndClosesItsRow) {
  const Config::Dram dram;
  const uint64_t refresh = dram.refresh_interval_ps - dram.refresh_ps;
  for (const uint64_t arrival : {refresh - 1, refresh}) {
    DramChannel channel(dram);
    channel.access(0, false, 0);
    const auto result = channel.access(0, false, arrival);
    EXPECT_EQ(result.row_was_open, arrival < refresh);
    EXPECT_EQ(result.done > dram.refresh_interval_ps, arrival == refresh);
  }
}

}  // namespace
}  // namespace etsim::soc
