#include "sim/debug/registers.hpp"

#include <fmt/format.h>

#include "soc/isa/operands.hpp"

namespace etsim::sim::debug {
namespace {

constexpr unsigned kFirstFloat = kPcRegister + 1;
constexpr unsigned kFirstControl = kFirstFloat + 32;  // fflags, frm and fcsr
constexpr unsigned kFirstVector = kFirstControl + 3;
constexpr unsigned kFirstMask = kFirstVector + 32;
constexpr unsigned kFirstOther = kFirstMask + 8;
constexpr std::array kOtherNames{"hartid", "tensor_error", "tensor_mask", "credits0", "credits1"};

std::string element(std::string_view name, unsigned bits, std::string_view type, std::string_view group) {
  return fmt::format(R"(<reg name="{}" bitsize="{}" type="{}" group="{}"/>)", name, bits, type, group);
}

}  // namespace

std::string hex_of(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

// Without an ABI of "none", GDB takes the kernel for a program of Linux's, and steps by breakpoints.
std::string target_description() {
  std::string text = R"(<?xml version="1.0"?><target version="1.0"><architecture>riscv:rv64</architecture>)"
                     R"(<osabi>none</osabi><feature name="org.gnu.gdb.riscv.cpu">)";
  for (const std::string_view name : isa::kIntegerNames)
    text += element(name, 64, name == "ra" ? "code_ptr" : name == "sp" ? "data_ptr" : "int", "general");
  text += element("pc", 64, "code_ptr", "general") + R"(</feature><feature name="org.gnu.gdb.riscv.fpu">)";
  for (const std::string_view name : isa::kFloatNames) text += element(name, 32, "ieee_single", "float");
  for (const char* name : {"fflags", "frm", "fcsr"}) text += element(name, 32, "int", "float");
  text += R"(</feature><feature name="etsim.minion"><vector id="floats" type="ieee_single" count="8"/>)"
          R"(<vector id="words" type="int32" count="8"/><union id="lanes"><field name="f" type="floats"/>)"
          R"(<field name="i" type="words"/></union>)";
  for (unsigned number = 0; number < 32; ++number)
    text += element(fmt::format("v{}", number), 256, "lanes", "vector");
  for (unsigned number = 0; number < 8; ++number)
    text += element(fmt::format("m{}", number), 8, "uint8", "vector");
  for (const char* name : kOtherNames) text += element(name, 16, "uint16", "system");
  return text + "</feature></target>";
}

std::optional<std::string> register_text(const HartPicture& hart, uint64_t number) {
  const isa::HartState& state = hart.state;
  const auto text = [&](const auto& value, unsigned slot = 0) {
    return hart.is_unknown(slot) ? std::string(2 * sizeof value, 'x')
                                 : hex_of(std::as_bytes(std::span(&value, 1)));
  };
  if (number < kPcRegister) return text(state.x[number], number);
  if (number == kPcRegister) return text(state.pc);
  if (const uint64_t index = number - kFirstFloat; index < 32)
    return text(uint32_t{state.f[index][0]}, isa::kFloatSlots + index);
  if (const uint64_t index = number - kFirstVector; index < 32)
    return text(state.f[index], isa::kFloatSlots + index);
  if (const uint64_t index = number - kFirstMask; index < state.m.size()) return text(state.m[index]);
  const uint32_t flags = state.fflags % 32;
  const std::array<uint32_t, 3> controls{flags, state.frm, flags | uint32_t{state.frm} << 5};
  if (const uint64_t index = number - kFirstControl; index < controls.size()) return text(controls[index]);
  const std::array<uint16_t, kOtherNames.size()> others{state.id, state.tensor_error, state.tensor_mask,
                                                        state.credits[0], state.credits[1]};
  if (const uint64_t index = number - kFirstOther; index < others.size()) return text(others[index]);
  return std::nullopt;
}

}  // namespace etsim::sim::debug
