// What the tensor CSRs ask for, and what it computes. When it happens is the minion's business.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "soc/arch/line.hpp"
#include "soc/counters.hpp"
#include "soc/isa/hart_state.hpp"

namespace etsim::soc::tensor {

inline constexpr unsigned kScratchpadLines = 48;
inline constexpr unsigned kMaxRows = 16;

using Scratchpad = std::array<Line, kScratchpadLines>;
using TenB = std::array<Line, kMaxRows>;

struct Storage {
  Scratchpad scratchpad{};
  alignas(isa::kVectorBytes) isa::Vector ten_c[32]{};
};

enum class Transform : uint8_t {
  plain = 0,
  interleave8 = 1,
  interleave16 = 2,
  transpose8 = 5,
  transpose16 = 6,
  transpose32 = 7,
};

struct Load {
  Load() = default;
  Load(uint64_t value, const isa::HartState& hart);

  // The bit for `tensor_error`, or 0.
  uint16_t error(bool scratchpad_enabled) const;

  // The load reads up to this many lines of memory, each of which `place` spreads over the destination.
  unsigned sources() const;
  bool needs(unsigned source) const;
  uint64_t address_of(unsigned source) const { return address + source * stride; }
  void place(unsigned source, const Line& data, Scratchpad& scratchpad) const;

  uint64_t address = 0;
  uint64_t stride = 0;
  uint16_t row_mask = 0;
  Transform transform = Transform::plain;
  uint8_t first_line = 0;
  uint8_t offset = 0;
  uint8_t lines = 0;
  uint8_t id = 0;
  bool cooperative = false;
  bool to_ten_b = false;
};

enum class Element : uint8_t { fp32 = 0, fp16 = 1, int8 = 3 };

struct Fma {
  Fma() = default;
  Fma(uint64_t value, const isa::HartState& hart);

  bool is_legal() const;
  // `ten_b_lines` is the size of the TenB load that awaits an FMA, or 0.
  uint16_t error(bool scratchpad_enabled, unsigned ten_b_lines) const;
  bool writes_registers() const { return element != Element::int8 || to_registers; }
  uint64_t multiply_adds() const;
  Counter counter() const;
  void execute(isa::HartState& hart, Storage& storage, const TenB& ten_b, bool ignore_flags) const;

  uint16_t row_mask = 0;
  Element element = Element::fp32;
  uint8_t rounding = 0;
  uint8_t columns = 0;
  uint8_t rows = 0;
  uint8_t steps = 0;
  uint8_t first_word = 0;
  uint8_t a_line = 0;
  uint8_t b_line = 0;
  bool to_registers = false;
  bool a_unsigned = false;
  bool b_unsigned = false;
  bool b_in_ten_b = false;
  bool overwrite = false;
};

// One fp16 step: the two products of the halves of `a` and `b`, added to `c` if there is one.
uint32_t half_dot(uint32_t a, uint32_t b, std::optional<uint32_t> c, uint32_t& flags);
// The same for eight lanes at once, without flags. Returns the lanes that it has left to the above.
unsigned half_dot_lanes(uint32_t a, const isa::Vector& b, isa::Vector& c, unsigned lanes);

struct Quant {
  static constexpr unsigned kMaxSteps = 10;

  Quant() = default;
  Quant(uint64_t value, const isa::HartState& hart);

  bool is_legal() const;
  uint16_t error(bool scratchpad_enabled) const;
  unsigned registers() const { return rows * (columns > isa::kLanes ? 2 : 1); }
  void execute(isa::HartState& hart, const Scratchpad& scratchpad) const;

  std::array<uint8_t, kMaxSteps> functions{};
  uint8_t steps = 0;
  uint8_t rounding = 0;
  uint8_t first_register = 0;
  uint8_t columns = 0;
  uint8_t rows = 0;
  uint8_t line = 0;
};

struct Store {
  Store() = default;
  Store(uint64_t value, const isa::HartState& hart);

  uint16_t error(bool scratchpad_enabled) const;
  uint64_t address_of(unsigned row) const { return (address + row * stride) & ~uint64_t{row_bytes - 1U}; }
  // Fills the row's part of the line at `address_of(row)`, and returns which bytes those are.
  uint64_t read_row(unsigned row, const isa::HartState& hart, const Scratchpad& scratchpad, Line& line) const;

  uint64_t address = 0;
  uint64_t stride = 0;
  uint8_t first = 0;
  uint8_t step = 0;
  uint8_t row_bytes = 0;
  uint8_t rows = 0;
  uint8_t cooperating = 0;
  bool from_scratchpad = false;
};

struct Reduce {
  enum class Role : uint8_t { none, send, receive };

  Reduce() = default;
  Reduce(uint64_t value, const isa::HartState& hart);

  uint16_t error() const { return malformed ? 1 << 9 : 0; }
  bool overwrites() const;
  unsigned register_number(unsigned index) const { return (first_register + index) % 32; }
  void receive(unsigned index, const isa::Vector& data, isa::HartState& hart) const;

  uint16_t partner = 0;  // a minion's number on the chip
  Role role = Role::none;
  uint8_t function = 0;
  uint8_t rounding = 0;
  uint8_t first_register = 0;
  uint8_t count = 0;
  bool in_tree = false;
  bool legal = true;
  bool malformed = false;
};

}  // namespace etsim::soc::tensor
