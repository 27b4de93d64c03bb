#include "tests/soc/random/compute.hpp"

#include <algorithm>
#include <array>

#include "tests/soc/random/values.hpp"

namespace etsim::test {
namespace {

constexpr std::array kInteger{
    "[add|sub|sll|slt|sltu|xor|srl|sra|or|and] [x], [x], [x]",
    "[addw|subw|sllw|srlw|sraw|packb] [x], [x], [x]",
    "[mul|mulh|mulhsu|mulhu|mulw] [x], [x], [x]",
    "[div|divu|rem|remu|divw|divuw|remw|remuw] [x], [x], [x]",
    "[addi|slti|sltiu|xori|ori|andi|addiw] [x], [x], [-2048..2047]",
    "[slli|srli|srai] [x], [x], [0..63]",
    "[slliw|srliw|sraiw] [x], [x], [0..31]",
    "lui [x], [0..0xfffff]",
    "li [x], [-1|1|1 << 63|-1 << 31|0x7fffffff|0xffffffff|0x7fffffffffffffff]",
    "li [X], [1 << 63|-1 << 31]; li t0, -1; [div|rem|divw|remw] [x], [X], t0",
    "auipc t0, 0; auipc [X], [0..0xfffff]; sub [X], [X], t0; andi [X], [X], -16",
    "c.[addi|addiw|li] [X], [-32..31]",
    "c.lui [X], [1|17|31|0xfffe0|0xfffff]",
    "c.slli [X], [1..63]",
    "c.[srli|srai] [c], [1..63]",
    "c.andi [c], [-32..31]",
    "c.[sub|xor|or|and|subw|addw|mv|add] [c], [c]",
    "c.addi4spn x9, sp, [4..1020/4]; sub x9, x9, sp",
    "mv t0, sp; c.addi16sp sp, [-|][16..496/16]; sub [x], sp, t0; mv sp, t0",
};

constexpr std::array kScalarFloat{
    "[fadd|fsub|fmul].s [f], [f], [f], [rm]",
    "[fmadd|fmsub|fnmadd|fnmsub].s [f], [f], [f], [f], [rm]",
    "[fmin|fmax|fsgnj|fsgnjn|fsgnjx].s [f], [f], [f]",
    "[feq|flt|fle].s [x], [f], [f]",
    "fcvt.[w|wu].s [x], [f], [rm]",
    "fcvt.s.[w|wu] [f], [x], [rm]",
    "[fclass.s|fmv.x.w] [x], [f]",
    "fmv.w.x [f], [x]",
};

constexpr std::array kPackedFloat{
    "[fadd|fsub|fmul].ps [f], [f], [f], [rm]",
    "[fmadd|fmsub|fnmadd|fnmsub].ps [f], [f], [f], [f], [rm]",
    // The rounding error of a product, which cancels nearly all bits.
    "fmul.ps [F], f1, f2, [rm]; fmsub.ps [f], f1, f2, [F], [rm]",
    "[fmin|fmax|fsgnj|fsgnjn|fsgnjx|feq|flt|fle].ps [f], [f], [f]",
    "[feqm|fltm|flem].ps [m], [f], [f]",
    "[fclass.ps|ffrc.ps|fcvt.ps.f16|fcvt.f16.ps] [f], [f]",
    "[fround.ps|fcvt.ps.pw|fcvt.ps.pwu|fcvt.pw.ps|fcvt.pwu.ps] [f], [f], [rm]",
};

// The model does not have the vendor's tables, so these keep to the inputs with exact results: integers,
// powers of two, zeros, infinities, denormals and NaNs.
constexpr std::array kTranscendental{
    "fsrai.pi [F], [f], [23..28]; fcvt.ps.pw [F], [F]; fexp.ps [f], [F]",
    "fsrli.pi [F], [f], 23; fslli.pi [F], [F], 23; [flog|frcp].ps [f], [F]",
    "li t0, [0|1] << 31 | [0|0x1234|0x7f800000|0x7f800001|0x7fc00001]; fbcx.ps [F], t0; "
    "[fexp|flog|frcp].ps [f], [F]",
};

constexpr std::array kPackedInteger{
    "[fadd|fsub|fmul|fmulh|fmulhu|fmin|fmax|fminu|fmaxu].pi [f], [f], [f]",
    "[fand|for|fxor|feq|flt|fle|fltu].pi [f], [f], [f]",
    "fandi.pi [F], [f], [31|63|-1]; [fsll|fsrl|fsra].pi [f], [f], [F]",
    "[fnot|fsat8|fsatu8|fpackrepb|fpackreph].pi [f], [f]",
    "[faddi|fandi].pi [f], [f], [-512..511]",
    "[fslli|fsrli|fsrai].pi [f], [f], [0..31]",
    "fltm.pi [m], [f], [f]",
    "fsetm.pi [m], [f]",
};

constexpr std::array kMoves{
    "fbcx.ps [f], [x]",
    "fbci.ps [f], [0..0xfffff]",
    "fbci.pi [f], [-524288..524287]",
    "fswizz.ps [f], [f], [0..255]",
    "fcmov.ps [f], [f], [f], [f]",
    "fcmovm.ps [f], [f], [f]",
    "[fmvz|fmvs].x.ps [x], [f], [0..7]",
    "[maskand|maskor|maskxor] [m], [m], [m]",
    "masknot [m], [m]",
    "[maskpopc|maskpopcz] [x], [m]",
    "mov.m.x [m], [x], [0..255]",
    "[mova.m.x|mova.x.m] [x]",
};

// The flags are sticky, so they say something only if they are often read and cleared.
constexpr std::array kFlags{
    "csrrw [X], fflags, zero; fold [X]",
    "csrrw [X], fflags, zero; fold [X]",
    "[csrrw|csrrs|csrrc] [x], fflags, [x]",
    "[csrrwi|csrrsi|csrrci] [x], fflags, [0..31]",
    "li t0, [0|1] << 31 | [0..4] << 5 | [0..31]; csrrw [x], fcsr, t0",
};

constexpr std::array kModes{
    "csrrwi [x], frm, [0|0|1|2|3|4]",
    "mov.m.x m0, zero, 255",
    "mov.m.x m0, zero, [255|255|255|0|1|15|128|170]",
};

void write_fresh_operands(RandomSource& source) {
  point_at_values(source, source.one_in(2) ? Values::special_floats : any_values(source));
  source.write("flq2 [f], 0(t0); flq2 [f], 32(t0); ld [x], 64(t0)");
}

// Whatever `write_body` writes runs zero, one or several times.
void write_under_control(RandomSource& source, const std::function<void()>& write_body) {
  const std::string top = source.new_label();
  const std::string end = source.new_label();
  switch (source.between(0, 4)) {
    case 0:
      source.format("[beqz|bnez] [c], {}", end);
      write_body();
      break;
    case 1:
      source.format("li t1, [2..5]; {}:", top);
      write_body();
      source.format("addi t1, t1, -1; bnez t1, {}", top);
      break;
    case 2:
      if (source.one_in(2)) {
        source.format("jal {}", top);
      } else {
        source.format("lla t0, {}; [jalr t0|jalr ra, 1(t0)]", top);
      }
      source.format("j {}; {}:", end, top);
      write_body();
      source.write("ret");
      break;
    default:
      source.format("[beq|bne|blt|bge|bltu|bgeu] [x], [x], {}", end);
      write_body();
      break;
  }
  source.format("{}:", end);
}

}  // namespace

void write_integer_instruction(RandomSource& source) { source.write(source.pick(kInteger)); }

void write_register_instruction(RandomSource& source) {
  const int roll = source.between(0, 99);
  if (roll < 20) {
    write_integer_instruction(source);
  } else if (roll < 28) {
    source.write(source.pick(kScalarFloat));
  } else if (roll < 48) {
    source.write(source.pick(kPackedFloat));
  } else if (roll < 51) {
    source.write(source.pick(kTranscendental));
  } else if (roll < 63) {
    source.write(source.pick(kPackedInteger));
  } else if (roll < 73) {
    source.write(source.pick(kMoves));
  } else if (roll < 82) {
    source.format(".if READS_FLAGS; {}; .endif", source.pick(kFlags));
  } else if (roll < 88) {
    source.write(source.pick(kModes));
  } else {
    write_fresh_operands(source);
  }
}

void write_control_flow(RandomSource& source, int count, const std::function<void()>& write_one) {
  while (count > 0) {
    const int run = std::min(count, source.between(1, 6));
    const auto write_run = [&] {
      for (int i = 0; i < run; ++i) write_one();
    };
    if (source.one_in(3)) {
      write_under_control(source, write_run);
    } else {
      write_run();
    }
    count -= run;
  }
}

}  // namespace etsim::test
