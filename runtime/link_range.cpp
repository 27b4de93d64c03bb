#include "runtime/link_range.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "soc/memory_map.hpp"

namespace etsim::runtime {

soc::AddressRange link_range(const ElfFile& elf) {
  constexpr uint64_t kDramEnd = soc::kDramBase + soc::kDramBytes;
  const soc::AddressRange range{soc::line_of(elf.extent().begin),
                                soc::line_of(elf.extent().end + soc::kLineBytes - 1)};
  if (range.begin >= soc::kStackTop && range.end <= kDramEnd) return range;
  throw std::invalid_argument(
      fmt::format("{}: linked at {:#x}-{:#x}, outside the DRAM that kernels may use ({:#x}-{:#x}); "
                  "link it with -Wl,-Ttext={:#x}",
                  elf.name(), range.begin, range.end, soc::kStackTop, kDramEnd, soc::kHeapBase));
}

}  // namespace etsim::runtime
