#include "soc/isa/host_simd.hpp"

#if ETSIM_HOST_SIMD
#include <bit>
#include <map>

#include "soc/untimed/x86_writer.hpp"

namespace etsim::soc::untimed {
namespace {

namespace x86 = asmjit::x86;
namespace Opcode = x86::Inst;
using x86::eax, x86::ecx, x86::rax, x86::rcx, x86::rdi, x86::rdx, x86::rsi, x86::xmm0, x86::xmm1, x86::ymm0,
    x86::ymm1;

constexpr int kLongestStretch = 256;

// The host keeps these across calls.
constexpr x86::Gp kHart = x86::rbx;
constexpr x86::Gp kLeft = x86::r12;
constexpr x86::Gp kLookups = x86::r13;
constexpr x86::Gp kTurn = x86::r14;
constexpr x86::Gp kTable = x86::r15;
constexpr std::array kSaved{kHart, kLeft, kLookups, kTurn, kTable};

struct Constants {
  isa::Vector nan = isa::Vector{} + isa::fp::kNan;
  isa::Vector halves{0, 0, 0, 0, 1, 1, 1, 1};
  isa::Vector index_shifts[3]{
      {0, 5, 10, 15, 0, 5, 10, 15}, {0, 4, 8, 12, 0, 4, 8, 12}, {0, 3, 6, 9, 0, 3, 6, 9}};
};
const Constants kConstants;

x86::Mem constant(size_t offset) { return x86::ymmword_ptr(kTable, static_cast<int>(offset)); }
x86::Mem guest_pc() { return x86::qword_ptr(kHart, offsetof(isa::HartState, pc)); }
x86::Mem guest_m(int number) { return x86::byte_ptr(kHart, int{offsetof(isa::HartState, m)} + number); }
x86::Mem guest_x(int number, unsigned bytes = 8) {
  return x86::ptr(kHart, int{offsetof(isa::HartState, x)} + 8 * number, bytes);
}
x86::Mem guest_f(int number) {
  return x86::ymmword_ptr(kHart, int{offsetof(isa::HartState, f)} + int{isa::kVectorBytes} * number);
}

// By the table's names. What follows from a row's operands is not repeated here.
const std::map<std::string_view, Opcode::Id> kTemplates{
    {"beq", Opcode::kIdJe},          {"bne", Opcode::kIdJne},          {"blt", Opcode::kIdJl},
    {"bge", Opcode::kIdJge},         {"bltu", Opcode::kIdJb},          {"bgeu", Opcode::kIdJae},
    {"add", Opcode::kIdAdd},         {"addi", Opcode::kIdAdd},         {"addw", Opcode::kIdAdd},
    {"addiw", Opcode::kIdAdd},       {"sub", Opcode::kIdSub},          {"subw", Opcode::kIdSub},
    {"and", Opcode::kIdAnd},         {"andi", Opcode::kIdAnd},         {"or", Opcode::kIdOr},
    {"ori", Opcode::kIdOr},          {"xor", Opcode::kIdXor},          {"xori", Opcode::kIdXor},
    {"slli", Opcode::kIdShl},        {"slliw", Opcode::kIdShl},        {"srli", Opcode::kIdShr},
    {"srliw", Opcode::kIdShr},       {"srai", Opcode::kIdSar},         {"sraiw", Opcode::kIdSar},
    {"mul", Opcode::kIdImul},        {"mulw", Opcode::kIdImul},        {"fadd.pi", Opcode::kIdVpaddd},
    {"fsub.pi", Opcode::kIdVpsubd},  {"fmul.pi", Opcode::kIdVpmulld},  {"fand.pi", Opcode::kIdVpand},
    {"for.pi", Opcode::kIdVpor},     {"fxor.pi", Opcode::kIdVpxor},    {"fsll.pi", Opcode::kIdVpsllvd},
    {"fsrl.pi", Opcode::kIdVpsrlvd}, {"fsra.pi", Opcode::kIdVpsravd},  {"fslli.pi", Opcode::kIdVpslld},
    {"fsrli.pi", Opcode::kIdVpsrld}, {"fsrai.pi", Opcode::kIdVpsrad},  {"faddi.pi", Opcode::kIdVpaddd},
    {"fandi.pi", Opcode::kIdVpand},  {"fswizz.ps", Opcode::kIdVpshufd}};

// These are the host's only for a kernel that ignores the flags, and rounds to nearest.
const std::map<std::string_view, Opcode::Id> kArithmetic{
    {"fadd.ps", Opcode::kIdVaddps},         {"fsub.ps", Opcode::kIdVsubps},
    {"fmul.ps", Opcode::kIdVmulps},         {"fmadd.ps", Opcode::kIdVfmadd132ps},
    {"fmsub.ps", Opcode::kIdVfmsub132ps},   {"fnmsub.ps", Opcode::kIdVfnmadd132ps},
    {"fnmadd.ps", Opcode::kIdVfnmsub132ps}, {"fcvt.ps.pw", Opcode::kIdVcvtdq2ps}};

bool has_operand(const isa::Instruction& in, char letter) {
  return isa::find_operation(in.word)->operands.find(letter) != std::string_view::npos;
}

}  // namespace

void X86Writer::write_entry() {
  for (const x86::Gp& saved : kSaved) x86_.push(saved);
  x86_.mov(kTurn, rdi);
  x86_.mov(kHart, x86::qword_ptr(kTurn, offsetof(Turn, hart)));
  x86_.mov(kLookups, x86::qword_ptr(kTurn, offsetof(Turn, lookups)));
  x86_.mov(kLeft, x86::qword_ptr(kTurn, offsetof(Turn, left)));
  x86_.mov(kTable, asmjit::imm(&kConstants));
  x86_.jmp(rsi);
}

void X86Writer::leave(Exit exit) {
  x86_.mov(x86::qword_ptr(kTurn, offsetof(Turn, left)), kLeft);
  for (size_t i = kSaved.size(); i-- > 0;) x86_.pop(kSaved[i]);
  x86_.mov(eax, static_cast<int>(exit));
  x86_.vzeroupper();
  x86_.ret();
}

void X86Writer::store(const x86::Mem& place, uint64_t value) {
  x86_.mov(rcx, value);
  x86_.mov(place, rcx);
}

asmjit::Label X86Writer::aside(const std::function<void()>& write) {
  const asmjit::Label label = x86_.newLabel();
  asides_.emplace_back([this, write, label, place = at_] {
    at_ = place;
    x86_.bind(label);
    write();
  });
  return label;
}

void X86Writer::stop_here(Exit exit) {
  store(guest_pc(), at_.pc);
  x86_.sub(kLeft, at_.executed);
  leave(exit);
}

void X86Writer::go_to(uint64_t pc, bool is_jump) {
  const auto out = [&](Exit exit) {
    return aside([this, pc, exit] {
      store(guest_pc(), pc);
      leave(exit);
    });
  };
  x86_.sub(kLeft, at_.executed + (is_jump ? 1 : 0));
  if (is_jump) x86_.jle(out(Exit::turn_over));
  if (translates(program_.at(pc))) {
    x86_.mov(rax, asmjit::imm(stretches_ + slot_of(program_, pc, at_.all_lanes)));
    x86_.mov(rax, x86::qword_ptr(rax));
    x86_.test(rax, rax);
    x86_.jz(out(Exit::next_stretch));
    x86_.jmp(rax);
  } else {
    x86_.jmp(out(Exit::interpret));
  }
}

// Returns whether the next instruction can be reached.
bool X86Writer::write_jump(const isa::Instruction& in, std::string_view name) {
  const uint64_t target = at_.pc + in.immediate;
  if (name == "jal") {
    store(guest_x(in.rd), at_.pc + in.length);
    go_to(target, true);
    return false;
  }
  x86_.mov(rax, guest_x(in.rs1));
  if (name != "jalr") {
    x86_.cmp(rax, guest_x(in.rs2));
    x86_.emit(kTemplates.at(name), aside([this, target] { go_to(target, true); }));
    return true;
  }
  x86_.add(rax, in.immediate);
  x86_.and_(rax, -2);
  x86_.mov(guest_pc(), rax);
  store(guest_x(in.rd), at_.pc + in.length);
  x86_.sub(kLeft, at_.executed + 1);
  x86_.jle(aside([this] { leave(Exit::turn_over); }));
  leave(Exit::next_stretch);
  return false;
}

bool X86Writer::write_integer(const isa::Instruction& in, std::string_view name) {
  if (has_operand(in, 'u')) {
    isa::HartState hart{.pc = at_.pc};
    in.execute(hart, in);
    store(guest_x(in.rd), hart.x[in.rd]);
    return true;
  }
  if (!kTemplates.contains(name)) return false;
  const bool is_word = name.ends_with('w');
  const x86::Gp value = is_word ? x86::Gp(eax) : x86::Gp(rax);
  x86_.mov(rax, guest_x(in.rs1));
  if (has_operand(in, 't')) {
    x86_.emit(kTemplates.at(name), value, guest_x(in.rs2, value.size()));
  } else {
    x86_.emit(kTemplates.at(name), value, asmjit::imm(in.immediate));
  }
  if (is_word) x86_.movsxd(rax, eax);
  x86_.mov(guest_x(in.rd), rax);
  return true;
}

bool X86Writer::write_arithmetic(const isa::Instruction& in, std::string_view name) {
  const bool is_nearest = in.rounding == isa::fp::kNearestEven || in.rounding == isa::fp::kDynamic;
  if (!kArithmetic.contains(name) || !is_nearest || !program_.ignores_flags()) return false;
  if (has_operand(in, 'T')) {
    x86_.vmovaps(ymm0, guest_f(in.rs1));
    const bool is_fused = has_operand(in, 'R');
    if (is_fused) x86_.vmovaps(ymm1, guest_f(in.rs3));
    x86_.emit(kArithmetic.at(name), ymm0, is_fused ? ymm1 : ymm0, guest_f(in.rs2));
    x86_.vcmpps(ymm1, ymm0, ymm0, x86::VCmpImm::kUNORD_Q);
    x86_.vblendvps(ymm0, ymm0, constant(offsetof(Constants, nan)), ymm1);
  } else {
    x86_.emit(kArithmetic.at(name), ymm0, guest_f(in.rs1));
  }
  return true;
}

bool X86Writer::write_packed(const isa::Instruction& in, std::string_view name) {
  if (name == "fbcx.ps") {
    x86_.vpbroadcastd(ymm0, guest_x(in.rs1, 4));
  } else if (kTemplates.contains(name)) {
    x86_.vmovaps(ymm0, guest_f(in.rs1));
    if (has_operand(in, 'T')) {
      x86_.emit(kTemplates.at(name), ymm0, ymm0, guest_f(in.rs2));
    } else if (has_operand(in, 'n')) {
      x86_.mov(eax, in.immediate);
      x86_.vmovd(xmm1, eax);
      x86_.vpbroadcastd(ymm1, xmm1);
      x86_.emit(kTemplates.at(name), ymm0, ymm0, ymm1);
    } else {
      x86_.emit(kTemplates.at(name), ymm0, ymm0, asmjit::imm(in.immediate));
    }
  } else if (!write_arithmetic(in, name)) {
    return false;
  }
  x86_.vmovaps(guest_f(in.rd), ymm0);
  return true;
}

// As isa::block_offsets and isa::pick_from_block. rax points at the block.
void X86Writer::write_pick_from_block(const isa::Instruction& in) {
  const int size = in.memory.element_bytes;
  const int log_size = size / 2;
  const auto spread = [&](const x86::Ymm& lanes, int value) {
    x86_.mov(ecx, value);
    x86_.vmovd(lanes.xmm(), ecx);
    x86_.vpbroadcastd(lanes, lanes.xmm());
  };
  x86_.mov(rcx, guest_x(in.rs1));
  x86_.vmovd(xmm0, ecx);
  x86_.shr(rcx, 4 * (5 - log_size));
  x86_.vpinsrd(xmm0, xmm0, ecx, 1);
  x86_.vmovaps(ymm1, constant(offsetof(Constants, halves)));
  x86_.vpermd(ymm0, ymm1, ymm0);
  x86_.vpsrlvd(ymm0, ymm0,
               constant(offsetof(Constants, index_shifts) + log_size * size_t{isa::kVectorBytes}));
  x86_.vpslld(ymm0, ymm0, log_size);
  x86_.vpbroadcastd(ymm1, guest_x(in.rs2, 4));
  x86_.vpaddd(ymm0, ymm0, ymm1);
  spread(ymm1, int{isa::kVectorBytes} - size);
  x86_.vpand(ymm0, ymm0, ymm1);
  x86_.vpsrld(ymm1, ymm0, 2);
  x86_.vpermd(ymm1, ymm1, x86::ymmword_ptr(rax));
  x86_.vpslld(ymm0, ymm0, 30);
  x86_.vpsrld(ymm0, ymm0, 27);  // the element's first bit in its word
  x86_.vpsrlvd(ymm0, ymm1, ymm0);
  x86_.vpslld(ymm0, ymm0, 32 - 8 * size);
  x86_.vpsrad(ymm0, ymm0, 32 - 8 * size);
}

// The quick way of ShireView::recent, for an access within one line.
void X86Writer::write_load(const isa::Instruction& in) {
  using isa::Shape;
  const asmjit::Label done = x86_.newLabel();
  const asmjit::Label slowly = aside([this, &in, done] {
    call_access(in);
    x86_.jmp(done);
  });
  const Shape shape = in.memory.shape;
  x86_.mov(rax, guest_x(shape == Shape::block ? in.rs2 : in.rs1));
  shape == Shape::block ? x86_.and_(rax, -int{isa::kVectorBytes}) : x86_.add(rax, in.immediate);
  x86_.rorx(rcx, rax, std::countr_zero(kLineBytes));
  x86_.imul(ecx, ecx, static_cast<int32_t>(ShireView::kScatter));
  x86_.shr(ecx, 32 - ShireView::kLogLookups);
  x86_.shl(ecx, std::countr_zero(sizeof(ShireView::Lookup)));
  x86_.lea(rdx, x86::ptr(rax, in.span_bytes - 1));
  x86_.and_(rdx, -int{kLineBytes});  // neighbouring lines never share a slot
  x86_.cmp(rdx, x86::qword_ptr(kLookups, rcx));
  x86_.jne(slowly);
  x86_.sub(rax, rdx);
  x86_.add(rax, x86::qword_ptr(kLookups, rcx, 0, offsetof(ShireView::Lookup, line)));

  const x86::Mem from = x86::ptr(rax, 0, in.span_bytes);
  const unsigned size = in.span_bytes;
  if (shape == Shape::signed_integer) {
    x86_.emit(size == 8 ? Opcode::kIdMov : size == 4 ? Opcode::kIdMovsxd : Opcode::kIdMovsx, rax, from);
  } else if (shape == Shape::unsigned_integer) {
    x86_.emit(size == 4 ? Opcode::kIdMov : Opcode::kIdMovzx, eax, from);
  } else if (shape == Shape::scalar_float) {
    x86_.vmovd(xmm0, from);
  } else if (shape == Shape::block) {
    write_pick_from_block(in);
  } else {
    x86_.emit(shape == Shape::broadcast ? Opcode::kIdVpbroadcastd : Opcode::kIdVmovups, ymm0, from);
  }
  in.has(isa::kWritesFloat) ? x86_.vmovaps(guest_f(in.rd), ymm0) : x86_.mov(guest_x(in.rd), rax);
  x86_.bind(done);
}

void X86Writer::call_semantics(const isa::Instruction& in) {
  x86_.mov(rdi, kHart);
  x86_.mov(rsi, asmjit::imm(&in));
  x86_.vzeroupper();
  x86_.mov(rax, asmjit::imm(in.execute));
  x86_.call(rax);
  if (in.rounding <= isa::fp::kNearestAway || in.rounding == isa::fp::kDynamic) return;
  x86_.test(x86::al, x86::al);
  x86_.jnz(aside([this] { stop_here(Exit::interpret); }));
}

void X86Writer::call_access(const isa::Instruction& in) {
  store(guest_pc(), at_.pc);
  x86_.mov(rdi, kTurn);
  x86_.mov(rsi, asmjit::imm(&in));
  x86_.vzeroupper();
  x86_.call(x86::qword_ptr(kTurn, offsetof(Turn, access)));
  x86_.test(x86::al, x86::al);
  x86_.jz(aside([this] { stop_here(Exit::turn_over); }));
}

void X86Writer::write_stretch(uint64_t pc, bool all_lanes) {
  at_ = {pc, all_lanes, 0};
  bool goes_on = true;
  while (goes_on && at_.executed < kLongestStretch && translates(program_.at(at_.pc))) {
    const isa::Instruction& in = program_.at(at_.pc);
    const std::string_view name = isa::find_operation(in.word)->name;
    const bool knows_its_lanes = all_lanes || !in.has(isa::kPacked);
    if (in.unit == isa::Unit::branch) {
      goes_on = write_jump(in, name);
    } else if (in.unit == isa::Unit::load && knows_its_lanes) {
      write_load(in);
    } else if (in.unit >= isa::Unit::load) {
      if (in.unit != isa::Unit::fence) call_access(in);
    } else if (in.has(isa::kUsesVectorUnit) ? !(all_lanes && write_packed(in, name))
                                            : !write_integer(in, name)) {
      call_semantics(in);
    }
    at_.pc += in.length;
    ++at_.executed;
    if (in.result != isa::kMaskSlots && in.result != isa::kAnyMaskSlot) continue;
    x86_.cmp(guest_m(0), isa::kAllLanes);
    x86_.emit(all_lanes ? Opcode::kIdJne : Opcode::kIdJe, aside([this] {
                at_.all_lanes = !at_.all_lanes;
                go_to(at_.pc, false);
              }));
  }
  if (goes_on) go_to(at_.pc, false);
  while (!asides_.empty()) {
    for (const std::function<void()>& write : std::exchange(asides_, {})) write();
  }
}

}  // namespace etsim::soc::untimed
#endif
