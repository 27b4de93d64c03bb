#include "soc/isa/csr.hpp"

#include <algorithm>
#include <array>

#include "soc/isa/softfloat.hpp"

namespace etsim::isa {
namespace {

constexpr auto kCsrs = std::to_array<CsrInfo>({
    {kFflags, "fflags", CsrKind::hart, true},
    {kFrm, "frm", CsrKind::hart, true},
    {kFcsr, "fcsr", CsrKind::hart, true},
    {kTensorReduce, "tensor_reduce", CsrKind::tensor, false, true},
    {kTensorFma, "tensor_fma", CsrKind::tensor, false, true},
    {kConvSize, "tensor_conv_size", CsrKind::hart, true},
    {kConvControl, "tensor_conv_ctrl", CsrKind::hart, false},
    {kTensorCoop, "tensor_coop", CsrKind::hart, false, true},
    {kTensorMask, "tensor_mask", CsrKind::hart, true},
    {kTensorQuant, "tensor_quant", CsrKind::tensor, false, true},
    {kTensorError, "tensor_error", CsrKind::hart, true},
    {kCacheControl, "ucache_control", CsrKind::cache_control, true},
    {kPrefetchVa, "prefetch_va", CsrKind::cache_operation, false},
    {kFlb, "flb", CsrKind::barrier, false},
    {kFcc, "fcc", CsrKind::credit, false},
    {kStall, "stall", CsrKind::stall, true},
    {kTensorWait, "tensor_wait", CsrKind::wait, false},
    {kTensorLoad, "tensor_load", CsrKind::tensor, false, true},
    {kGatherProgress, "gsc_progress", CsrKind::hart, true},
    {kTensorLoadL2, "tensor_load_l2", CsrKind::cache_operation, true},
    {kTensorStore, "tensor_store", CsrKind::tensor, false, true},
    {kEvictVa, "evict_va", CsrKind::cache_operation, false},
    {kFlushVa, "flush_va", CsrKind::cache_operation, false},
    {kLockVa, "lock_va", CsrKind::cache_operation, false},
    {kUnlockVa, "unlock_va", CsrKind::cache_operation, false},
    {kCycleCounter, "hpmcounter3", CsrKind::counter, true},
    {kRetiredCounter0, "hpmcounter4", CsrKind::counter, true},
    {kRetiredCounter1, "hpmcounter5", CsrKind::counter, true},
    {kMissCounter, "hpmcounter6", CsrKind::counter, true},
    {kFetchCounter, "hpmcounter7", CsrKind::counter, true},
    {kFetchMissCounter, "hpmcounter8", CsrKind::counter, true},
    {kCreditsInHand, "fccnb", CsrKind::hart, true},
    {kHartId, "hartid", CsrKind::hart, true},
    {kMachineHartId, "mhartid", CsrKind::hart, true},
});
static_assert(std::ranges::is_sorted(kCsrs, {}, &CsrInfo::number));

constexpr uint32_t kFlagBits = 0x1f | fp::kInputDenormal;

// Row i of a tensor operation is kept if its pixel lies inside the image on both axes.
uint16_t convolution_mask(uint64_t size, uint64_t control) {
  const auto inside = [&](unsigned axis, int64_t step) {
    const int64_t position = sign_extend(control >> axis, 16) + step * sign_extend(size >> (axis + 24), 8);
    return position >= 0 && position < static_cast<int64_t>(bits(size >> axis, 15, 0));
  };
  unsigned mask = 0;
  for (int row = 0; row < 16; ++row) mask |= static_cast<unsigned>(inside(0, row) && inside(32, row)) << row;
  return mask;
}

uint64_t read(const HartState& hart, unsigned number) {
  switch (number) {
    case kFflags: return hart.fflags;
    case kFrm: return hart.frm;
    case kFcsr: return hart.fflags | unsigned{hart.frm} << 5;
    case kTensorMask: return hart.tensor_mask;
    case kTensorError: return hart.tensor_error;
    case kGatherProgress: return hart.gather_progress;
    case kCreditsInHand: return hart.credits[0] | uint64_t{hart.credits[1]} << 16;
    case kHartId:
    case kMachineHartId: return hart.id;
    default: return 0;
  }
}

void write(HartState& hart, unsigned number, uint64_t value) {
  switch (number) {
    case kFcsr: hart.frm = bits(value, 7, 5); [[fallthrough]];
    case kFflags: hart.fflags = value & kFlagBits; break;
    case kFrm: hart.frm = value & 7; break;
    case kTensorMask: hart.tensor_mask = static_cast<uint16_t>(value); break;
    case kTensorError: hart.tensor_error = value & 0x3ff; break;
    case kTensorCoop: hart.tensor_coop = value & 0xf'ff1f; break;
    case kGatherProgress: hart.gather_progress = value & 7; break;
    default:
      (number == kConvSize ? hart.conv_size : hart.conv_control) = value;
      hart.tensor_mask = convolution_mask(hart.conv_size, hart.conv_control);
  }
}

}  // namespace

std::span<const CsrInfo> all_csrs() { return kCsrs; }

const CsrInfo* find_csr(unsigned number) {
  const auto* found = std::ranges::lower_bound(kCsrs, number, {}, &CsrInfo::number);
  return found != kCsrs.end() && found->number == number ? found : nullptr;
}

const CsrInfo* permitted_csr(const HartState& hart, const Instruction& in) {
  const CsrInfo* csr = find_csr(in.immediate);
  const bool read_only = bits(in.immediate, 11, 10) == 3;
  if (csr == nullptr || (read_only && writes_csr(in)) || (csr->thread0_only && hart.thread() != 0))
    return nullptr;
  return csr;
}

uint64_t csr_value(const HartState& hart, const Instruction& in, uint64_t old) {
  const uint64_t operand = bit(in.rounding, 2) ? in.rs1 : hart.x[in.rs1];
  switch (in.rounding & 3) {
    case 1: return operand;
    case 2: return old | operand;
    default: return old & ~operand;
  }
}

void access_hart_csr(HartState& hart, const Instruction& in) {
  const uint64_t old = read(hart, in.immediate);
  if (writes_csr(in)) write(hart, in.immediate, csr_value(hart, in, old));
  hart.x[in.rd] = old;
}

void add_credit(HartState& hart, unsigned counter) {
  if (++hart.credits[counter] == 0) hart.tensor_error |= kCreditOverflow;
}

}  // namespace etsim::isa
