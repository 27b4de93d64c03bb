#include "soc/arch/outcome_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "soc/arch/loops.hpp"
#include "soc/isa/microcode.hpp"

namespace etsim::soc {
namespace {

Counter counter_of(isa::Unit unit, bool packed) {
  using enum isa::Unit;
  switch (unit) {
    case multiply_word:
    case multiply:
    case multiply_high: return Counter::multiplies;
    case divide_word:
    case divide: return Counter::divides;
    case float_long:
    case mask_compare: return packed ? Counter::packed_float_ops : Counter::scalar_float_ops;
    case float_short:
    case mask_logic: return Counter::packed_short_ops;
    case float_to_int: return Counter::float_to_int_ops;
    case reciprocal:
    case exponential:
    case logarithm: return Counter::transcendentals;
    case load:
    case store: return packed ? Counter::packed_accesses : Counter::scalar_accesses;
    case gather: return Counter::gathers;
    case bypass: return Counter::bypassing_accesses;
    case csr:
    case system_call: return Counter::csr_ops;
    default: return Counter::integer_ops;
  }
}

// By Loop::Way.
constexpr auto kPollAdvice = std::to_array<std::string_view>(
    {"it reads no memory, so look at its condition, and make a flag that it waits for volatile",
     "a flag that is read with a plain load stays as it is in the L1, so poll it with an atomic or evict it "
     "each time (--check names the write)",
     "it evicts before it reads, so see that a hart stores the flag and flushes it, and that both go as far "
     "as the L3 between shires (--check names a write that it misses)",
     "it reads past the L1, so see that a hart sets the flag: a plain store needs a flush, and a local "
     "access "
     "stays in its shire (--check names a write that it misses)"});

// A barrier that is left half full is the usual reason for a credit that never comes.
std::string describe_open_barriers(const Barriers& barriers) {
  std::string text;
  for (unsigned number = 0; number < barriers.counts.size(); ++number) {
    if (barriers.counts[number] == 0) continue;
    text += fmt::format("; barrier {} of its shire stands at {} and waits for more harts", number,
                        barriers.counts[number]);
  }
  return text.empty() ? text : text + " (its limit must be the number of harts minus one)";
}

std::string why_illegal(const isa::HartState& hart, const isa::Instruction& in) {
  const unsigned opcode = in.word & 0x7f;
  const bool float_arithmetic = opcode == 0x53 || (opcode & 0x73) == 0x43;
  if (in.unit == isa::Unit::illegal) {
    if (opcode == 0x2f)
      return "the card lacks the A extension; use its local or global atomics, such as amoaddg.w";
    if ((float_arithmetic && isa::bits(in.word, 26, 25) == 1) ||
        ((opcode & 0x5f) == 7 && isa::bits(in.word, 14, 12) == 3)) {
      return "the card lacks double precision; use float, and give constants the suffix f";
    }
    return "a kernel cannot execute it";
  }
  if (in.unit != isa::Unit::csr) return "its rounding mode, or the one in frm, is reserved";
  const isa::CsrInfo* csr = isa::find_csr(in.immediate);
  if (csr == nullptr) return "a kernel cannot use that CSR; the cycle counter is hpmcounter3";
  if (csr->thread0_only && hart.thread() != 0) return "only the first hart of a minion has the tensor unit";
  return csr->kind == isa::CsrKind::tensor ? "its type, function or rounding mode is reserved"
                                           : "the CSR is read-only";
}

}  // namespace

void add_finding(std::vector<Finding>& findings, const Finding& finding) {
  const auto same = std::ranges::find_if(
      findings, [&](const Finding& other) { return other.kind == finding.kind && other.pc == finding.pc; });
  if (same == findings.end()) return findings.push_back(finding);
  const uint32_t hart_count = same->hart_count + finding.hart_count;
  if (finding.hart < same->hart) *same = finding;
  same->hart_count = hart_count;
}

std::string describe_wait(const isa::HartState& hart, const isa::Instruction& in, const Barriers& barriers) {
  constexpr std::array<std::string_view, 11> kAwaited{"tensor load 0",        "tensor load 1",
                                                      "scratchpad load 0",    "scratchpad load 1",
                                                      "prefetch 0",           "prefetch 1",
                                                      "its cache operations", "its tensor FMA",
                                                      "its tensor store",     "its tensor send or receive",
                                                      "its tensor quant"};
  const uint64_t value = isa::csr_value(hart, in);
  if (in.unit == isa::Unit::csr && in.immediate == isa::kFcc) {
    const unsigned other = ~value & 1;
    const std::string misdirected =
        hart.credits[other] != 0 ? fmt::format("; it has one on counter {}", other) : "";
    return fmt::format("waits for a credit on counter {}, which no hart is left to send{}{}", value & 1,
                       misdirected, describe_open_barriers(barriers));
  }
  if (in.unit == isa::Unit::csr && in.immediate == isa::kStall)
    return "sleeps until an interrupt, and none comes";
  const bool names_it =
      in.unit == isa::Unit::csr && in.immediate == isa::kTensorWait && (value & 15) < kAwaited.size();
  return fmt::format("waits for {}, whose partner never comes",
                     names_it ? kAwaited[value & 15] : "the tensor unit");
}

void OutcomeLog::keep(const isa::HartState& hart, FailedHart failure) {
  failure.hart = hart.id;
  std::copy_n(hart.x.begin(), failure.x.size(), failure.x.begin());
  failed_harts_.try_emplace(hart.id, failure);
}

void OutcomeLog::stopped_by_another(const isa::HartState& hart) {
  keep(hart, {.way = FailedHart::stopped_by_another, .pc = hart.pc});
}

void OutcomeLog::fail(const isa::HartState& hart, FailedHart failure, std::string_view kind,
                      std::string message) {
  keep(hart, failure);
  stopped_ |= failure.way == FailedHart::trapped;
  add_finding(findings_,
              {.kind = std::string(kind), .message = std::move(message), .hart = hart.id, .pc = failure.pc});
}

void OutcomeLog::returned(const isa::HartState& hart) {
  const auto value = static_cast<int64_t>(hart.x[kA1]);
  ++returns_[value];
  if (hart.x[kA2] != 0) {
    fail(hart, {.way = FailedHart::aborted_itself, .pc = hart.pc}, kSelfAbort,
         fmt::format("the kernel aborted itself with the value {}", value));
  } else if (value < 0) {
    fail(hart, {.way = FailedHart::returned_an_error, .pc = hart.pc}, kNegativeReturn,
         fmt::format("the kernel returned {}, which fails the launch", value));
  }
}

void OutcomeLog::illegal_instruction(const isa::HartState& hart, const isa::Program& program) {
  const isa::Instruction& in = program.at(hart.pc);
  if (in.unit == isa::Unit::unfetchable) {
    return bad_address(hart, hart.pc,
                       {fmt::format("fetch from {:#x} (cause 1): it is outside the kernel's code{}", hart.pc,
                                    hart.pc == 0 ? "; a kernel ends with ecall 8, not with ret" : ""),
                        hart.pc, 1});
  }
  const uint32_t word = program.word_at(hart.pc);
  const std::string text = isa::disassemble(word, hart.pc);
  const bool is_lacking = in.unit == isa::Unit::microcode;
  fail(hart, {.way = FailedHart::trapped, .pc = hart.pc, .cause = is_lacking ? 30U : 2U, .value = word},
       "illegal-instruction",
       is_lacking ? fmt::format("`{}` traps (cause 30): the card lacks it; {}", text,
                                isa::way_around_microcode(isa::find_operation(in.word)->name))
                  : fmt::format("`{}` traps (cause 2): {}", text, why_illegal(hart, in)));
}

void OutcomeLog::bad_address(const isa::HartState& hart, uint64_t pc, Refusal refusal) {
  fail(hart, {.way = FailedHart::trapped, .pc = pc, .cause = refusal.cause, .value = refusal.address},
       refusal.cause != 0 ? "bad-address" : "unsupported-call", std::move(refusal.message));
}

void OutcomeLog::command_fault(isa::HartState& hart, uint64_t pc, uint64_t address) {
  constexpr unsigned kBusError = 23;
  if (!in_scratchpad(address)) {
    hart.tensor_error |= isa::kAccessFault;
    return;
  }
  bad_address(
      hart, pc,
      {fmt::format("bus error at {:#x}: it is past the end of a scratchpad, or a cache operation names a "
                   "level that a scratchpad does not have",
                   address),
       address, kBusError});
}

void OutcomeLog::strayed_too_far(const isa::HartState& hart) {
  stopped_ = true;
  unfinished(
      hart, "memory-limit",
      fmt::format("the launch has written more than {} MiB of pages far from all allocations, which is "
                  "etsim's limit; allocate that memory",
                  kDramSlack >> 20));
}

void OutcomeLog::too_many_requests(const isa::HartState& hart, uint64_t limit) {
  stopped_ = true;
  unfinished(
      hart, "request-limit",
      fmt::format("its shire has more than {} requests on their way, which is etsim's limit; it writes "
                  "lines back faster than the memory takes them",
                  limit));
}

void OutcomeLog::unfinished(const isa::HartState& hart, std::string_view kind, std::string message) {
  fail(hart, {.pc = hart.pc}, kind, std::move(message));
}

void OutcomeLog::hung(const isa::HartState& hart, uint64_t pc, std::string message) {
  keep(hart, {.pc = hart.pc});
  add_finding(findings_, {.kind = kCycleLimit, .message = std::move(message), .hart = hart.id, .pc = pc});
}

void OutcomeLog::out_of_cycles(const isa::HartState& hart, const isa::Program& program, uint64_t limit) {
  const isa::Instruction& in = program.at(hart.pc);
  if (in.unit == isa::Unit::csr && in.immediate == isa::kFcc)
    return hung(hart, hart.pc, fmt::format("still waits for a credit at the limit of {} cycles", limit));
  const Loop loop = loop_around(program, hart);
  const bool may_poll = loop.way != Loop::reads_nothing && !loop.stores;
  hung(
      hart, loop.pc,
      fmt::format("still running, and still changing things, at the limit of {} cycles; if the kernel is "
                  "only long, raise --max-cycles{}{}",
                  limit, may_poll ? ". If this loop polls: " : "", may_poll ? kPollAdvice.at(loop.way) : ""));
}

void OutcomeLog::endless_loop(const isa::HartState& hart, const isa::Program& program,
                              const LoopWatch& watch) {
  const Loop loop =
      watch.targets().empty() ? loop_around(program, hart) : loop_through(program, watch.targets());
  hung(hart, loop.pc,
       fmt::format("spins in a loop that changes nothing, so it would never end; {}",
                   kPollAdvice.at(loop.way)));
}

void OutcomeLog::lost_receiver(unsigned hart, uint64_t pc, unsigned earlier, unsigned sender) {
  add_finding(findings_, {.kind = kDeadlock,
                          .message = fmt::format(
                              "tells hart {} that it is ready to receive while hart {} is ready too. The "
                              "sender has one flag for both, so a card hangs; let a credit from the "
                              "sender start each receive",
                              sender, earlier),
                          .hart = hart,
                          .pc = pc});
}

void OutcomeLog::add_to(LaunchResult& result) const {
  result.counters += counters;
  result.read_a_counter |= read_a_counter;
  for (size_t kind = 0; kind < issued_.size(); ++kind) {
    result.instructions += issued_[kind];
    result.counters[counter_of(static_cast<isa::Unit>(kind / 2), kind % 2 != 0)] += issued_[kind];
  }
  result.counters[Counter::integer_ops] -= counters[Counter::taken_branches];
  for (const auto& [value, harts] : returns_) result.returns[value] += harts;
  for (const Finding& finding : findings_) add_finding(result.findings, finding);
  for (const auto& [id, failure] : failed_harts_) result.failed_harts.push_back(failure);
}

}  // namespace etsim::soc
