// Hart 0 of 2^LEVELS minions reduces REGISTERS registers up the tree and broadcasts the result down again.
// An iteration is one such all-reduce. It takes maxima, and returns 0 if f0 holds the highest minion's number.

#include "et.inc"

#define REDUCE    ((6 << 24) | (REGISTERS << 16) | 3)
#define BROADCAST ((8 << 24) | (REGISTERS << 16) | 2)
#define LEVEL     8

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    andi    t1, t0, 1
    beqz    t1, member
    return
member:
    srli    t0, t0, 1
    FBCX_PS(f0, t0)
    li      s0, REDUCE
    li      s1, BROADCAST + LEVEL * (LEVELS - 1)
    li      a5, ITER

    .balign 32
again:
    .set    .Llevel, 0
    .rept   LEVELS
    addi    a3, s0, LEVEL * .Llevel
    csrw    TENSOR_REDUCE, a3
    csrwi   TENSOR_WAIT, WAIT_REDUCE
    .set    .Llevel, .Llevel + 1
    .endr
    .set    .Llevel, 0
    .rept   LEVELS
    addi    a3, s1, -LEVEL * .Llevel
    csrw    TENSOR_REDUCE, a3
    csrwi   TENSOR_WAIT, WAIT_REDUCE
    .set    .Llevel, .Llevel + 1
    .endr
    addi    a5, a5, -1
    bnez    a5, again

    fmv.x.w a3, f0
    xori    a3, a3, (1 << LEVELS) - 1
    snez    a3, a3
    return  a3
