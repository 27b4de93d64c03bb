#include "sim/check/register_rules.hpp"

#include <fmt/core.h>

#include <bit>

#include "soc/arch/kernel_abi.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::sim::check {
namespace {

uint32_t float_sources(const isa::Instruction& in) {
  uint32_t sources = 0;
  for (const unsigned slot : in.waits) sources |= slot - isa::kFloatSlots < 32 ? 1U << slot % 32 : 0;
  return sources;
}

template <class Visit>
void for_each_register(uint32_t registers, Visit visit) {
  for (; registers != 0; registers &= registers - 1)
    visit(static_cast<unsigned>(std::countr_zero(registers)));
}

bool is_operation(const isa::Instruction& in, std::string_view name) {
  return isa::find_operation(in.word)->name == name;
}

// Whether it works on lanes that a scalar instruction zeroes.
bool uses_upper_lanes(const isa::HartState& hart, const isa::Instruction& in) {
  if (in.has(isa::kUsesL1) && in.memory.shape == isa::Shape::whole) return true;
  if (!in.has(isa::kPacked)) return false;
  return in.unit == isa::Unit::float_to_int ? in.immediate != 0 : hart.m[0] > 1;
}

}  // namespace

void RegisterRules::issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc) {
  Hart& state = harts_[hart.id % soc::kHartsPerShire];
  const bool on_lanes = uses_upper_lanes(hart, in);
  const bool is_spill = in.unit == isa::Unit::store && in.rs1 == soc::kSp && !in.has(isa::kPacked);
  const uint32_t sources = is_spill ? 0 : float_sources(in);
  const soc::Site site{pc, hart.id};
  const uint32_t cut = on_lanes ? sources & state.cut : 0;
  if (const uint32_t suspect = cut | (on_lanes ? 0 : sources & state.replaced); suspect != 0) [[unlikely]] {
    for_each_register(suspect, [&](unsigned number) {
      if (state.first_reader[number] == pc) state.was_awaited |= 1U << number;
      if (!on_lanes) use_scalar(state, site, number);
    });
  }
  if (cut != 0) [[unlikely]] {
    // Packed arithmetic on scalars alone is the way to a reciprocal. It matters where the lanes end up.
    const bool is_swizzle = is_operation(in, "fswizz.ps");
    const bool lanes_matter =
        is_swizzle ? in.immediate != 0
                   : in.has(isa::kUsesL1) || !in.has(isa::kWritesFloat) || (sources & state.vectors) != 0;
    if (lanes_matter) {
      for_each_register(cut, [&](unsigned number) { use_lanes(state, site, number); });
    } else if (!is_swizzle) {
      const uint32_t result = 1U << in.rd;
      const unsigned worst = std::countr_zero((cut & state.was_awaited) != 0 ? cut & state.was_awaited : cut);
      for (uint32_t* mask : {&state.cut, &state.was_awaited, &state.zeroed})
        *mask = isa::bit(*mask, worst) ? *mask | result : *mask & ~result;
      state.culprit[in.rd] = state.culprit[worst];
      state.first_reader[in.rd] = 0;
      state.vectors &= ~result;
      state.replaced &= ~result;
      return;
    }
  }
  for_each_register(sources & state.unread & ~state.cut,
                    [&](unsigned number) { state.first_reader[number] = pc; });
  state.unread &= ~sources;
  // With only the first lane enabled, it leaves the others as they are.
  if (in.has(isa::kWritesFloat) && (on_lanes || !in.has(isa::kPacked))) write(state, in, pc, on_lanes);
}

void RegisterRules::write(Hart& state, const isa::Instruction& in, uint64_t pc, bool is_vector) {
  const uint32_t result = 1U << in.rd;
  state.replaced &= ~result;
  if (is_vector) {
    state.vectors |= result;
    state.scalars &= ~result;
    state.cut &= ~result;
  } else {
    if ((state.vectors & result) != 0) {
      state.cut |= result;
      state.was_awaited = (state.was_awaited & ~result) | (state.unread & result);
      state.culprit[in.rd] = pc;
    }
    const bool moves_zero = in.rs1 == 0 && float_sources(in) == 0 && !in.has(isa::kUsesL1);
    state.zeroed = (state.zeroed & ~result) | (moves_zero ? result : 0);
    state.vectors &= ~result;
    state.scalars |= result;
  }
  state.unread |= result;
}

void RegisterRules::commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value) {
  uint32_t written = 0;
  bool overwrites = false;
  if (csr == isa::kTensorFma) {
    const soc::tensor::Fma fma(value, hart);
    overwrites = fma.overwrite || fma.element == soc::tensor::Element::int8;
    for (unsigned row = 0; row < fma.rows && fma.writes_registers(); ++row)
      written |= (fma.columns > isa::kLanes ? 3U : 1U) << 2 * row;
  } else if (csr == isa::kTensorReduce) {
    const soc::tensor::Reduce reduce(value, hart);
    overwrites = reduce.overwrites();
    for (unsigned index = 0; index < reduce.count && reduce.role == soc::tensor::Reduce::Role::receive;
         ++index)
      written |= 1U << reduce.register_number(index);
  }
  Hart& state = harts_[hart.id % soc::kHartsPerShire];
  const uint32_t lost = overwrites ? written & state.scalars & ~state.zeroed : 0;
  for_each_register(lost, [&](unsigned number) { state.culprit[number] = hart.pc; });
  state.replaced |= lost;
  state.was_awaited = (state.was_awaited & ~lost) | (state.unread & lost);
  // A tensor store may be all that reads the results, so none counts as awaited.
  state.unread &= ~written;
  state.scalars &= ~written;
  state.cut &= ~written;
  state.vectors |= written;
  if (csr == isa::kTensorStore || csr == isa::kTensorQuant || csr == isa::kTensorReduce)
    state.unread &= ~state.vectors;
}

void RegisterRules::use_lanes(Hart& state, soc::Site site, unsigned number) {
  state.cut &= ~(1U << number);
  const bool is_certain = isa::bit(state.was_awaited, number);
  const Kind kind = is_certain ? Kind::clobbered_register : Kind::scalar_as_vector;
  const soc::Site culprit{state.culprit[number], site.hart};
  if ((!is_certain && isa::bit(state.zeroed, number)) || hazards_.merge(kind, site, culprit.pc)) return;
  hazards_.add(
      {.kind = kind,
       .site = site,
       .what = fmt::format("uses lanes 1 to 7 of f{}, but a scalar instruction has zeroed {}", number,
                           is_certain ? "the vector that it needs" : "them, which may be meant"),
       .missing = "keep the vector within one asm statement, or reserve its register (-ffixed-fN): the "
                  "compiler takes it for a float, and moves, saves and reuses it as one",
       .other = culprit,
       .other_role = "overwritten by"});
}

void RegisterRules::use_scalar(Hart& state, soc::Site site, unsigned number) {
  state.replaced &= ~(1U << number);
  const soc::Site culprit{state.culprit[number], site.hart};
  if (!isa::bit(state.was_awaited, number) || hazards_.merge(Kind::clobbered_register, site, culprit.pc))
    return;
  hazards_.add(
      {.kind = Kind::clobbered_register,
       .site = site,
       .what = fmt::format("reads the scalar in f{}, but a tensor command has put its result there", number),
       .missing = "list the registers that the command writes as clobbers of its asm statement",
       .other = culprit,
       .other_role = "overwritten by"});
}

}  // namespace etsim::sim::check
