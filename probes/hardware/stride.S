// SINGLE, repeated: hart 0 loads lines STRIDE bytes apart, all homed in shire HOME, each load waiting for
// the one before. An iteration is one load and the one addition that makes the next depend on it.
//   IN_L3  go round 1,024 lines that an earlier lap has left in the L3; otherwise every line comes from DRAM
//   PAIR   each load is followed at once by another, half a stride on

#include "et.inc"

#ifdef IN_L3
#define LINES 1024                  /* four times what the L2 holds of one home's lines */
#else
#define LINES 512
#if ITER > LINES
#error "a second lap would not come from DRAM"
#endif
#endif

// The loop's own work, its branch included, is done while the load is under way.
    .macro  walk loads
    li      a5, \loads
    .balign 32
.Lload\@:
#ifdef PAIR
    add     a2, a2, a0
    add     a3, a2, a1
    ld      a0, 0(a3)
    add     a3, a3, s3
    ld      a1, 0(a3)
#else
    add     a3, a2, a0
    ld      a0, 0(a3)
#endif
    add     a4, a4, s1
    and     a4, a4, s2
    add     a2, a4, s0
    addi    a5, a5, -1
    bnez    a5, .Lload\@
    .endm

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    beqz    t0, walker
    return
walker:
    lla     s0, zeros + 64 * HOME
    li      s1, STRIDE
    li      s2, STRIDE * LINES - 1
    li      s3, STRIDE / 2
    li      a0, 0                   # a0, a1: what was loaded last
    li      a1, 0
    li      a4, 0
    mv      a2, s0
#ifdef IN_L3
    walk    LINES
#endif
    walk    ITER
    or      a0, a0, a1
    return  a0

    .bss
    .balign 4096
zeros:
    .skip   STRIDE * LINES
