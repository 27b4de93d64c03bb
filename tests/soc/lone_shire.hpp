// What a shire's units need around them, without a chip or SystemC.
#pragma once

#include <gtest/gtest.h>

#include "soc/timing/shire_context.hpp"
#include "soc/zero_pages.hpp"

namespace etsim::test {

class LoneShire : public testing::Test {
 protected:
  static constexpr uint64_t kDramBytes = 64 << 20;

  LoneShire() {
    dram_.grow(kDramBytes);
    memory.attach_dram(dram_.data(), kDramBytes);
  }

  // The requests that the minions have sent, in order. Call it once.
  std::vector<soc::Packet*> sent_packets() {
    std::vector<soc::Packet*> packets;
    shire.queue.drain(30, [&](soc::Packet& packet) { packets.push_back(&packet); });
    return packets;
  }

  soc::Config config;
  soc::AddressSpace memory{1 << 20};
  soc::ShireContext shire{config, memory, 0};

 private:
  soc::ZeroPages dram_{kDramBytes};
};

}  // namespace etsim::test
