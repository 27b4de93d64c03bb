// Hart 0 of minion 0 and of minion PARTNER (numbered across the chip) bounce one register, adding it to
// their own on arrival. An iteration is one round trip. Returns 0 if the sums show that every trip was made.

#include "et.inc"

#define SEND(partner)    ((1 << 16) | ((partner) << 3))
#define RECEIVE(partner) ((4 << 24) | (1 << 16) | ((partner) << 3) | 1)
#define REGISTER_1       (1 << 57)

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    li      t1, 1
    FBCX_PS(f1, t1)                 # each side sends f1 and accumulates in f0
    li      a3, REGISTER_1 | SEND(PARTNER)
    li      a4, RECEIVE(PARTNER)
    li      a5, ITER
    beqz    t0, bounce
    li      a3, RECEIVE(0)
    li      a4, REGISTER_1 | SEND(0)
    li      t1, 2 * PARTNER
    beq     t0, t1, bounce
    return

    .balign 32
bounce:
    csrw    TENSOR_REDUCE, a3
    csrwi   TENSOR_WAIT, WAIT_REDUCE
    csrw    TENSOR_REDUCE, a4
    csrwi   TENSOR_WAIT, WAIT_REDUCE
    addi    a5, a5, -1
    bnez    a5, bounce

    fmv.x.w a3, f0
    li      a4, ITER
    xor     a3, a3, a4
    snez    a3, a3
    return  a3
