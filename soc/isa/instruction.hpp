// A row of the instruction table, and an instruction decoded from one.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "soc/isa/hart_state.hpp"

namespace etsim::isa {

// Where an instruction runs, which is all that timing knows of it. Those before `load` need only a hart.
enum class Unit : uint8_t {
  alu,
  branch,
  multiply_word,
  multiply,
  multiply_high,
  divide_word,
  divide,
  float_short,
  float_long,
  float_to_int,
  mask_logic,
  mask_compare,
  reciprocal,
  exponential,
  logarithm,
  load,
  store,
  gather,  // or scatter: one access for each lane
  bypass,  // local, global and atomic accesses
  fence,
  csr,
  system_call,
  microcode,  // traps to firmware, which emulates none of them
  illegal,
  unfetchable,  // outside the kernel's code
};

enum class Outcome : uint8_t { next, jumped, illegal };

struct Instruction;
using Execute = Outcome (*)(HartState&, const Instruction&);

enum class Direction : uint8_t { load, store, atomic };
enum class Scope : uint8_t { cached, local, global };
enum class Shape : uint8_t {
  signed_integer,
  unsigned_integer,
  scalar_float,
  packed,     // the lanes of m0
  whole,      // all lanes
  broadcast,  // one word to the lanes of m0
  block,      // each lane picks an element of one aligned 32 bytes
  lanes,      // each lane has its own address
};
enum class Atomic : uint8_t {
  add,
  swap,
  bit_and,
  bit_or,
  bit_xor,
  min,
  max,
  min_unsigned,
  max_unsigned,
  compare_swap,
  min_float,
  max_float,
};

struct MemoryUse {
  Direction direction = Direction::load;
  Shape shape = Shape::signed_integer;
  uint8_t element_bytes = 0;
  Scope scope = Scope::cached;
  Atomic atomic = Atomic::add;
};

struct Semantics {
  Execute exact = nullptr;
  Execute without_flags = nullptr;  // quicker, for kernels that never read fflags
};

struct Operation {
  std::string_view name;
  uint32_t match;
  std::string_view operands;  // one letter for each, as in operands.hpp, with the assembler's punctuation
  Unit unit;
  Semantics semantics{};
  MemoryUse memory{};
};

std::span<const Operation> standard_operations();
std::span<const Operation> vendor_operations();

// Registers, numbered for a scoreboard. Slot 0 is x0 and never busy.
inline constexpr uint8_t kFloatSlots = 32;
inline constexpr uint8_t kMaskSlots = 64;
inline constexpr uint8_t kAnyMaskSlot = 72;
inline constexpr uint8_t kMaskOverwriteSlots = 73;
inline constexpr uint8_t kAnyMaskOverwriteSlot = 81;
inline constexpr uint8_t kNoResultSlot = 82;
inline constexpr unsigned kSlots = 83;

// In `Instruction::registers`, the bit of x0 marks an instruction that waits behind a fence.
inline constexpr uint64_t kObeysFence = 1;

enum Trait : uint8_t {
  kUsesIntegerPort = 1,  // writes an x register, even x0
  kUsesVectorUnit = 2,
  kUsesL1 = 4,
  kWritesFloat = 8,
  kPacked = 16,
};

struct Instruction {
  Execute execute = nullptr;
  uint64_t registers = 0;  // the x and f slots that it reads or writes
  int32_t immediate = 0;   // or the CSR's number
  std::array<uint8_t, 4> waits{};
  uint8_t result = kNoResultSlot;
  uint8_t rd = 0;
  uint8_t rs1 = 0;
  uint8_t rs2 = 0;
  uint8_t rs3 = 0;
  uint8_t rounding = 0;  // or the CSR instruction's funct3
  uint8_t length = 2;
  uint8_t traits = 0;
  Unit unit = Unit::unfetchable;
  MemoryUse memory{};
  uint8_t span_bytes = 0;  // what one access covers
  uint8_t fetch_lead = 0;  // bytes to the instruction that the front end has reached when this one issues
  uint8_t kind = 0;        // the unit, and whether it is packed, as an index for counting
  uint32_t word = 0;       // expanded, if it was compressed

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

constexpr bool is_compressed(uint32_t word) { return (word & 3) != 3; }

// The 32-bit equivalent, or 0 (which is illegal) if there is none.
uint32_t expand_compressed(uint16_t half);
const Operation* find_operation(uint32_t word);
Instruction decode(uint32_t word, bool flags_are_read = true);
std::string disassemble(uint32_t word, uint64_t pc);

}  // namespace etsim::isa
