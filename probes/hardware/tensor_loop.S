// Hart 0 of every minion repeats a full-tile TensorFMA with B streamed: fp32, or int8 with INT8. Before each
// it loads A into the other half of the L1 scratchpad. An iteration is one operation.
//   POOL     bytes of tiles to go round, A and B in turn     PRIVATE  each minion has a pool of its own
//   FIXED_A  A stays in the scratchpad

#include "et.inc"

#define TILE    ((3 << 55) | (15 << 51) | (15 << 47) | (1 << 20))
#define TO_TENB (1 << 52)
#ifdef INT8
#define COMMAND (TILE | (3 << 1))
#else
#define COMMAND TILE
#endif

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    andi    t1, t0, 1
    bnez    t1, done
    lla     s0, pools + SIXTEEN_LINES
#ifdef PRIVATE
    li      t1, POOL / 2
    mul     t0, t0, t1
    add     s0, s0, t0
#endif
    li      t0, TO_TENB + 1024
    add     s1, s0, t0              # s0, s1: the loads of the first A and B
    li      s2, COMMAND
    li      s3, 16 << 53            # s3, s4: what changes the half in the load and in the FMA
    li      s4, 16 << 4
    li      s5, POOL - 1
    li      s6, 2048
    li      a4, 0
    li      a5, ITER
#ifdef FIXED_A
    li      t6, 64
    csrw    TENSOR_LOAD, s0
    csrwi   TENSOR_WAIT, 0
#endif

    .balign 32
again:
#ifndef FIXED_A
    xor     s0, s0, s3
    xor     s2, s2, s4
    add     a3, s0, a4
    li      t6, 64
    csrw    TENSOR_LOAD, a3
#endif
    add     a3, s1, a4
    li      t6, 64 + 1
    csrw    TENSOR_LOAD, a3
#ifndef FIXED_A
    csrwi   TENSOR_WAIT, 0
#endif
    csrw    TENSOR_FMA, s2
    add     a4, a4, s6
    and     a4, a4, s5
    addi    a5, a5, -1
    bnez    a5, again
    csrwi   TENSOR_WAIT, WAIT_FMA
    csrr    a3, TENSOR_ERROR
    return  a3
done:
    return

    .bss
    .balign 4096
pools:
#ifdef PRIVATE
    .skip   POOL * 1024
#else
    .skip   POOL
#endif
