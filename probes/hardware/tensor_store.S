// Hart 0 of every minion marches through its own slice with tensor stores of 16 rows of 32 B.
// An iteration is one store, 512 B. With SCP the slices lie in the shire's own scratchpad.

#include "et.inc"

#ifdef SCP
#define SLICE (64 * 1024)
#else
#define SLICE (128 * 1024)
#endif
#define SIXTEEN_ROWS_OF_32 ((1 << 55) | (15 << 51))

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    andi    t1, t0, 1
    bnez    t1, done
    srli    t0, t0, 1
#ifdef SCP
    andi    t0, t0, 31
    li      s0, SCRATCHPAD(OWN_SHIRE)
#else
    lla     s0, slices
#endif
    li      s1, SLICE
    mul     t0, t0, s1
    add     s0, s0, t0
    li      t0, SIXTEEN_ROWS_OF_32
    or      s0, s0, t0
    addi    s1, s1, -1
    li      t6, 32
    li      a4, 0
    li      a5, ITER

    .balign 32
again:
    add     a3, s0, a4
    csrw    TENSOR_STORE, a3
    addi    a4, a4, 512
    and     a4, a4, s1
    addi    a5, a5, -1
    bnez    a5, again
    csrwi   TENSOR_WAIT, WAIT_STORE
done:
    return

#ifndef SCP
    .bss
    .balign 4096
slices:
    .skip   SLICE * 1024
#endif
