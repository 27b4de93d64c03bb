#include "soc/arch/kernel_abi.hpp"

#include <cstring>

namespace etsim::soc {

void write_environment(const AddressSpace& memory, const Launch& launch, unsigned megahertz) {
  struct {
    std::array<uint16_t, 4> version;
    uint64_t shire_mask;
    uint64_t megahertz;
  } const environment{{0, 1, 0, 0}, launch.shire_mask, megahertz};
  static_assert(sizeof environment == kEnvironmentBytes);
  std::memcpy(&memory.line_unnoted(kEnvironmentAddress), &environment, sizeof environment);
}

void start_hart(isa::HartState& hart, unsigned id, const AddressSpace& memory, const Launch& launch) {
  hart = {};
  hart.id = id;
  hart.pc = launch.entry;
  hart.x[kA0] = launch.arguments;
  hart.x[kA1] = kEnvironmentAddress;
  hart.x[kSp] = stack_top(id) - 32;
  const std::array<uint64_t, 2> frame{stack_top(id), 0};
  std::memcpy(memory.line(hart.x[kSp]).at(hart.x[kSp] + 16), frame.data(), sizeof frame);
}

}  // namespace etsim::soc
