// The control and status registers that a kernel may touch.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "soc/isa/instruction.hpp"

namespace etsim::isa {

enum Csr : uint16_t {
  kFflags = 0x001,
  kFrm = 0x002,
  kFcsr = 0x003,
  kTensorReduce = 0x800,
  kTensorFma = 0x801,
  kConvSize = 0x802,
  kConvControl = 0x803,
  kTensorCoop = 0x804,
  kTensorMask = 0x805,
  kTensorQuant = 0x806,
  kTensorError = 0x808,
  kCacheControl = 0x810,
  kPrefetchVa = 0x81f,
  kFlb = 0x820,
  kFcc = 0x821,
  kStall = 0x822,
  kTensorWait = 0x830,
  kTensorLoad = 0x83f,
  kGatherProgress = 0x840,
  kTensorLoadL2 = 0x85f,
  kTensorStore = 0x87f,
  kEvictVa = 0x89f,
  kFlushVa = 0x8bf,
  kLockVa = 0x8df,
  kUnlockVa = 0x8ff,
  kCycleCounter = 0xc03,
  kRetiredCounter0 = 0xc04,
  kRetiredCounter1 = 0xc05,
  kMissCounter = 0xc06,
  kFetchCounter = 0xc07,
  kFetchMissCounter = 0xc08,
  kCreditsInHand = 0xcc0,
  kHartId = 0xcd0,
  kMachineHartId = 0xf14,  // the firmware emulates reading it
};

enum class CsrKind : uint8_t {
  hart,  // nothing but HartState
  counter,
  cache_control,
  barrier,
  credit,
  stall,
  wait,
  cache_operation,
  tensor,
};

struct CsrInfo {
  Csr number;
  std::string_view name;
  CsrKind kind;
  bool runs_alone;  // it waits until the hart's pipeline is empty
  bool thread0_only = false;
};

std::span<const CsrInfo> all_csrs();
const CsrInfo* find_csr(unsigned number);

enum TensorError : uint16_t {
  kBadTransform = 1 << 1,
  kCreditOverflow = 1 << 3,
  kScratchpadOff = 1 << 4,
  kLockFailed = 1 << 5,
  kBadPairing = 1 << 6,
  kAccessFault = 1 << 7,
  kBadStoreSize = 1 << 8,
  kBadReduce = 1 << 9,
};

// What `tensor_wait` names.
enum class Wait : uint8_t {
  load0,
  load1,
  scratchpad_load0,
  scratchpad_load1,
  prefetch0,
  prefetch1,
  cache_operations,
  fma,
  store,
  reduce,
  quant,
};

inline bool writes_csr(const Instruction& in) { return (in.rounding & 3) == 1 || in.rs1 != 0; }

// Null if this hart may not make this access.
const CsrInfo* permitted_csr(const HartState& hart, const Instruction& in);

// The value that the instruction writes to a CSR that holds `old`.
uint64_t csr_value(const HartState& hart, const Instruction& in, uint64_t old = 0);

// Executes an access to a CSR of kind `hart`.
void access_hart_csr(HartState& hart, const Instruction& in);

void add_credit(HartState& hart, unsigned counter);

}  // namespace etsim::isa
