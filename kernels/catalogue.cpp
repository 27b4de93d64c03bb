#include "kernels/catalogue.hpp"

#include <array>

#include "kernels/embed.hpp"

ETSIM_KERNELS(ETSIM_EMBED_ELF)
ETSIM_EMBED_ELF(usual_resident)
ETSIM_EMBED_ELF(rare_resident)

namespace etsim::kernels {
namespace {

struct Entry {
  std::string_view name;
  std::span<const std::byte> (*elf)();
};

constexpr std::array kEntries{
#define ETSIM_ENTRY(name) Entry{#name, name##_elf},
    ETSIM_KERNELS(ETSIM_ENTRY)
#undef ETSIM_ENTRY
};

}  // namespace

std::string_view kernel_name(Kernel kernel) { return kEntries.at(static_cast<size_t>(kernel)).name; }

std::span<const std::byte> kernel_elf(Kernel kernel) {
  return kEntries.at(static_cast<size_t>(kernel)).elf();
}

std::span<const std::byte> resident_kernel_elf(Kernel last) {
#define ETSIM_ONE(name) +1
  return static_cast<int>(last) < 0 ETSIM_USUAL_KERNELS(ETSIM_ONE) ? usual_resident_elf()
                                                                   : rare_resident_elf();
}

}  // namespace etsim::kernels
