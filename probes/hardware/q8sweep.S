// Q8GEMV: M rows of K weights on all 2,048 harts, with ITER columns. An iteration is one column. The operands
// are zeros, since time does not depend on them.
//
// On the card it was one of many launches on the same buffers, so the second of two is timed. Weights of about
// twice the L3 need no first launch: none would still be there when its turn came.
//   SPLIT  the two harts of a minion take half a row each, and hart 1 hands its sum over in the scratchpad

#include "et.inc"
#include "q8dot.inc"

#define COLUMNS   4
#define ROW_BYTES (K / 32 * BLOCK_BYTES)
#if ITER > COLUMNS
#error "ITER exceeds COLUMNS"
#endif
#ifdef SPLIT
#define PARTS 2
#else
#define PARTS 1
#endif

// Runs `body` for each of the hart's rows, with the row in s2 and its weights from a0 to a2.
    .macro  each_row body
    mv      s2, s0
    bgeu    s2, s3, .Lno_row\@
.Lrow\@:
    mul     a0, s2, s4
    add     a0, a0, s5
    add     a2, a0, s7
    \body
    add     s2, s2, s8
    bltu    s2, s3, .Lrow\@
.Lno_row\@:
    .endm

// Hart 0 returns a credit, so that the word is not overwritten before it has been read.
    .macro  join_halves stored
    csrr    a4, HARTID
    andi    a4, a4, 1
    beqz    a4, .Lcollect\@
    AMOSWAPG_W(a3, a3, s9)
    fence
    li      a4, CREDIT(0xff, 0, 0)
    sd      s10, 0(a4)
    csrwi   FCC, 0
    j       \stored
.Lcollect\@:
    csrwi   FCC, 0
    AMOADDG_W(a3, zero, s9)
    fmv.w.x f1, a3
    fadd.s  f0, f0, f1
    fmv.x.w a3, f0
    li      a4, CREDIT(0xff, 1, 0)
    sd      s10, 0(a4)
    .endm

    .macro  multiply_row
    mv      a1, s1
    q8_dot
    fmv.x.w a3, f0
#ifdef SPLIT
    join_halves .Lstored\@
#endif
    slli    a4, s2, 2
    add     a4, a4, s6
    AMOSWAPG_W(zero, a3, a4)
.Lstored\@:
    .endm

    .text
    .globl  _start
_start:
    csrr    s0, HARTID              # s0: the first row
    lla     s1, activations
    li      s3, M
    li      s4, ROW_BYTES
    lla     s5, weights
    lla     s6, results
    li      s7, ROW_BYTES / PARTS
    li      s8, 2048 / PARTS
#ifdef SPLIT
    andi    t0, s0, 1
    srli    s0, s0, 1
    mul     t1, t0, s7
    add     s5, s5, t1
    li      t1, 4 * K / PARTS
    mul     t1, t0, t1
    add     s1, s1, t1
    andi    t0, s0, 31
    li      s10, 1
    sll     s10, s10, t0            # s10: the mask that names this minion
    slli    t0, t0, 6
    csrr    t1, HARTID              # a global atomic needs the shire's number, not its alias
    srli    t1, t1, 6
    slli    t1, t1, 23
    li      s9, SCRATCHPAD(0)
    add     s9, s9, t1
    add     s9, s9, t0              # s9: where the halves meet
#endif

    li      t0, ITER
    beqz    t0, done
    q8_setup
column:
    each_row multiply_row
    li      t1, 4 * K
    add     s1, s1, t1
    li      t1, 4 * M
    add     s6, s6, t1
    addi    t0, t0, -1
    bnez    t0, column
done:
    return

    .bss
    .balign 4096
weights:
    .skip   M * ROW_BYTES
    .balign 64
activations:
    .skip   4 * K * COLUMNS
results:
    .skip   4 * M * COLUMNS
