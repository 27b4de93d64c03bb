// What a write to a cache-operation CSR asks for.
#pragma once

#include <cstdint>

#include "soc/isa/csr.hpp"
#include "soc/memory_map.hpp"

namespace etsim::soc {

enum class Level : uint8_t { l1, l2, l3, dram };

struct CacheCommand {
  CacheCommand() = default;
  CacheCommand(isa::Csr csr, uint64_t value, const isa::HartState& hart)
      : csr(csr),
        level(static_cast<Level>(isa::bits(value, 59, 58))),
        id(hart.x[31] & 1),
        lines((isa::bit(value, 63) ? hart.tensor_mask : 0xffff) & ((2U << (value & 15)) - 1)),
        address(line_of(isa::sign_extend(value, 48))),
        stride(line_of(isa::sign_extend(hart.x[31], 48))),
        destination(scratchpad_address(
            hart.id / kHartsPerShire, (4 * isa::bits(value, 62, 48) + isa::bits(value, 5, 4)) * kLineBytes)) {
    const bool idle_level =
        csr == isa::kPrefetchVa ? level == Level::dram : writes_back() && level == Level::l1;
    if (idle_level) lines = 0;
  }

  bool writes_back() const { return csr == isa::kEvictVa || csr == isa::kFlushVa; }
  uint64_t address_of(unsigned line) const { return address + line * stride; }
  uint64_t destination_of(unsigned line) const { return destination + line * kLineBytes; }

  // A scratchpad has no level beyond itself.
  bool is_bus_error(unsigned line) const {
    const bool passes_l2 = csr == isa::kPrefetchVa ? level > Level::l1 : writes_back() && level > Level::l2;
    return passes_l2 && in_scratchpad(address_of(line));
  }

  isa::Csr csr = isa::kEvictVa;
  Level level = Level::l1;
  uint8_t id = 0;
  uint16_t lines = 0;  // a bit for each that is to be done
  uint64_t address = 0;
  uint64_t stride = 0;
  uint64_t destination = 0;  // of tensor_load_l2
};

}  // namespace etsim::soc
