// RV64IMF. Each row drives decoding, disassembly, execution and timing.
#include <array>

#include "soc/isa/float_semantics.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/integer_semantics.hpp"

namespace etsim::isa {
namespace {

using namespace floating;
using namespace integer;

constexpr Direction kLoad = Direction::load;
constexpr Direction kStore = Direction::store;

// clang-format off
constexpr std::array kRows = std::to_array<Operation>({
    {"lui",             0x00000037, "d,u",       Unit::alu, {lui}},
    {"auipc",           0x00000017, "d,u",       Unit::alu, {auipc}},
    {"jal",             0x0000006f, "d,j",       Unit::branch, {jal}},
    {"jalr",            0x00000067, "d,i(s)",    Unit::branch, {jalr}},
    {"beq",             0x00000063, "s,t,b",     Unit::branch, {branch<eq, true>}},
    {"bne",             0x00001063, "s,t,b",     Unit::branch, {branch<eq, false>}},
    {"blt",             0x00004063, "s,t,b",     Unit::branch, {branch<lt, true>}},
    {"bge",             0x00005063, "s,t,b",     Unit::branch, {branch<lt, false>}},
    {"bltu",            0x00006063, "s,t,b",     Unit::branch, {branch<ltu, true>}},
    {"bgeu",            0x00007063, "s,t,b",     Unit::branch, {branch<ltu, false>}},
    {"lb",              0x00000003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::signed_integer, 1}},
    {"lh",              0x00001003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::signed_integer, 2}},
    {"lw",              0x00002003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::signed_integer, 4}},
    {"ld",              0x00003003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::signed_integer, 8}},
    {"lbu",             0x00004003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::unsigned_integer, 1}},
    {"lhu",             0x00005003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::unsigned_integer, 2}},
    {"lwu",             0x00006003, "d,i(s)",    Unit::load, {}, {kLoad, Shape::unsigned_integer, 4}},
    {"sb",              0x00000023, "t,q(s)",    Unit::store, {}, {kStore, Shape::signed_integer, 1}},
    {"sh",              0x00001023, "t,q(s)",    Unit::store, {}, {kStore, Shape::signed_integer, 2}},
    {"sw",              0x00002023, "t,q(s)",    Unit::store, {}, {kStore, Shape::signed_integer, 4}},
    {"sd",              0x00003023, "t,q(s)",    Unit::store, {}, {kStore, Shape::signed_integer, 8}},
    {"addi",            0x00000013, "d,s,i",     Unit::alu, {immediate<add>}},
    {"slti",            0x00002013, "d,s,i",     Unit::alu, {immediate<lt>}},
    {"sltiu",           0x00003013, "d,s,i",     Unit::alu, {immediate<ltu>}},
    {"xori",            0x00004013, "d,s,i",     Unit::alu, {immediate<bit_xor>}},
    {"ori",             0x00006013, "d,s,i",     Unit::alu, {immediate<bit_or>}},
    {"andi",            0x00007013, "d,s,i",     Unit::alu, {immediate<bit_and>}},
    {"slli",            0x00001013, "d,s,h",     Unit::alu, {immediate<sll>}},
    {"srli",            0x00005013, "d,s,h",     Unit::alu, {immediate<srl>}},
    {"srai",            0x40005013, "d,s,h",     Unit::alu, {immediate<sra>}},
    {"addiw",           0x0000001b, "d,s,i",     Unit::alu, {immediate<addw>}},
    {"slliw",           0x0000101b, "d,s,k",     Unit::alu, {immediate<sllw>}},
    {"srliw",           0x0000501b, "d,s,k",     Unit::alu, {immediate<srlw>}},
    {"sraiw",           0x4000501b, "d,s,k",     Unit::alu, {immediate<sraw>}},
    {"add",             0x00000033, "d,s,t",     Unit::alu, {registers<add>}},
    {"sub",             0x40000033, "d,s,t",     Unit::alu, {registers<sub>}},
    {"sll",             0x00001033, "d,s,t",     Unit::alu, {registers<sll>}},
    {"slt",             0x00002033, "d,s,t",     Unit::alu, {registers<lt>}},
    {"sltu",            0x00003033, "d,s,t",     Unit::alu, {registers<ltu>}},
    {"xor",             0x00004033, "d,s,t",     Unit::alu, {registers<bit_xor>}},
    {"srl",             0x00005033, "d,s,t",     Unit::alu, {registers<srl>}},
    {"sra",             0x40005033, "d,s,t",     Unit::alu, {registers<sra>}},
    {"or",              0x00006033, "d,s,t",     Unit::alu, {registers<bit_or>}},
    {"and",             0x00007033, "d,s,t",     Unit::alu, {registers<bit_and>}},
    {"addw",            0x0000003b, "d,s,t",     Unit::alu, {registers<addw>}},
    {"subw",            0x4000003b, "d,s,t",     Unit::alu, {registers<subw>}},
    {"sllw",            0x0000103b, "d,s,t",     Unit::alu, {registers<sllw>}},
    {"srlw",            0x0000503b, "d,s,t",     Unit::alu, {registers<srlw>}},
    {"sraw",            0x4000503b, "d,s,t",     Unit::alu, {registers<sraw>}},
    {"mul",             0x02000033, "d,s,t",     Unit::multiply, {registers<mul>}},
    {"mulh",            0x02001033, "d,s,t",     Unit::multiply, {registers<mulh>}},
    {"mulhsu",          0x02002033, "d,s,t",     Unit::multiply_high, {registers<mulhsu>}},
    {"mulhu",           0x02003033, "d,s,t",     Unit::multiply_high, {registers<mulhu>}},
    {"mulw",            0x0200003b, "d,s,t",     Unit::multiply_word, {registers<mulw>}},
    {"div",             0x02004033, "d,s,t",     Unit::divide, {registers<integer::div<int64_t>>}},
    {"divu",            0x02005033, "d,s,t",     Unit::divide, {registers<integer::div<uint64_t>>}},
    {"rem",             0x02006033, "d,s,t",     Unit::divide, {registers<rem<int64_t>>}},
    {"remu",            0x02007033, "d,s,t",     Unit::divide, {registers<rem<uint64_t>>}},
    {"divw",            0x0200403b, "d,s,t",     Unit::divide_word, {registers<integer::div<int32_t>>}},
    {"divuw",           0x0200503b, "d,s,t",     Unit::divide_word, {registers<integer::div<uint32_t>>}},
    {"remw",            0x0200603b, "d,s,t",     Unit::divide_word, {registers<rem<int32_t>>}},
    {"remuw",           0x0200703b, "d,s,t",     Unit::divide_word, {registers<rem<uint32_t>>}},
    {"fence",           0x0000000f, "*",         Unit::fence},
    {"fence.i",         0x0000100f, "*",         Unit::microcode},
    {"sfence.vma",      0x12000073, "s,t",       Unit::microcode},
    {"ecall",           0x00000073, "",          Unit::system_call},
    {"ebreak",          0x00100073, "",          Unit::illegal},
    {"wfi",             0x10500073, "",          Unit::illegal},
    {"csrrw",           0x00001073, "d,c,s",     Unit::csr},
    {"csrrs",           0x00002073, "d,c,s",     Unit::csr},
    {"csrrc",           0x00003073, "d,c,s",     Unit::csr},
    {"csrrwi",          0x00005073, "d,c,z",     Unit::csr},
    {"csrrsi",          0x00006073, "d,c,z",     Unit::csr},
    {"csrrci",          0x00007073, "d,c,z",     Unit::csr},
    {"flw",             0x00002007, "D,i(s)",    Unit::load, {}, {kLoad, Shape::scalar_float, 4}},
    {"fsw",             0x00002027, "T,q(s)",    Unit::store, {}, {kStore, Shape::scalar_float, 4}},
    {"fmadd.s",         0x00000043, "D,S,T,R,r", Unit::float_long, fused<Result::scalar, kPlain>()},
    {"fmsub.s",         0x00000047, "D,S,T,R,r", Unit::float_long, fused<Result::scalar, kNegateAddend>()},
    {"fnmsub.s",        0x0000004b, "D,S,T,R,r", Unit::float_long, fused<Result::scalar, kNegateProduct>()},
    {"fnmadd.s",        0x0000004f, "D,S,T,R,r", Unit::float_long, fused<Result::scalar, kNegateBoth>()},
    {"fadd.s",          0x00000053, "D,S,T,r",   Unit::float_long, both_ways<Result::scalar, fp::add, simd::add>()},
    {"fsub.s",          0x08000053, "D,S,T,r",   Unit::float_long, both_ways<Result::scalar, fp::subtract, simd::subtract>()},
    {"fmul.s",          0x10000053, "D,S,T,r",   Unit::float_long, both_ways<Result::scalar, fp::multiply, simd::multiply>()},
    {"fsgnj.s",         0x20000053, "D,S,T",     Unit::float_short, {exact<Result::scalar, copy_sign>}},
    {"fsgnjn.s",        0x20001053, "D,S,T",     Unit::float_short, {exact<Result::scalar, copy_opposite_sign>}},
    {"fsgnjx.s",        0x20002053, "D,S,T",     Unit::float_short, {exact<Result::scalar, multiply_sign>}},
    {"fmin.s",          0x28000053, "D,S,T",     Unit::float_long, {exact<Result::scalar, fp::minimum>}},
    {"fmax.s",          0x28001053, "D,S,T",     Unit::float_long, {exact<Result::scalar, fp::maximum>}},
    {"feq.s",           0xa0002053, "d,S,T",     Unit::float_to_int, {exact<Result::truth, fp::equal>}},
    {"flt.s",           0xa0001053, "d,S,T",     Unit::float_to_int, {exact<Result::truth, fp::less>}},
    {"fle.s",           0xa0000053, "d,S,T",     Unit::float_to_int, {exact<Result::truth, fp::less_or_equal>}},
    {"fcvt.w.s",        0xc0000053, "d,S,r",     Unit::float_to_int, {exact<Result::integer, fp::to_signed>}},
    {"fcvt.wu.s",       0xc0100053, "d,S,r",     Unit::float_to_int, {exact<Result::integer, fp::to_unsigned>}},
    {"fmv.x.w",         0xe0000053, "d,S",       Unit::float_to_int, {exact<Result::integer, move>}},
    {"fclass.s",        0xe0001053, "d,S",       Unit::float_to_int, {exact<Result::integer, fp::classify>}},
    {"fcvt.s.w",        0xd0000053, "D,s,r",     Unit::float_long, {from_integer<fp::from_signed>}},
    {"fcvt.s.wu",       0xd0100053, "D,s,r",     Unit::float_long, {from_integer<fp::from_unsigned>}},
    {"fmv.w.x",         0xf0000053, "D,s",       Unit::float_short, {from_integer<move>}},
    {"fdiv.s",          0x18000053, "D,S,T,r",   Unit::microcode},
    {"fsqrt.s",         0x58000053, "D,S,r",     Unit::microcode},
    {"fcvt.l.s",        0xc0200053, "d,S,r",     Unit::microcode},
    {"fcvt.lu.s",       0xc0300053, "d,S,r",     Unit::microcode},
    {"fcvt.s.l",        0xd0200053, "D,s,r",     Unit::microcode},
    {"fcvt.s.lu",       0xd0300053, "D,s,r",     Unit::microcode},
});
// clang-format on

}  // namespace

std::span<const Operation> standard_operations() { return kRows; }

}  // namespace etsim::isa
