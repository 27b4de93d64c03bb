// Every hart repeats 8 flw.ps over a private 256 B, with a test for the first pass, on which the clock
// starts, and one for the end. An iteration is one turn of that loop.

#include "et.inc"

    .text
    .globl  _start
_start:
    csrr    t0, HARTID
    slli    t0, t0, 8
    lla     s0, buffers
    add     s0, s0, t0
    li      a3, 0
    li      a4, ITER

    .balign 32
turn:
    .irp    n, 0, 1, 2, 3, 4, 5, 6, 7
    FLW_PS(f\n, 32 * \n(s0))
    .endr
    bnez    a3, counted
    timer
counted:
    addi    a3, a3, 1
    bne     a3, a4, turn
    return

    .bss
    .balign 4096
buffers:
    .skip   256 * 2048
