# The start-up code of the tuned kernels. It hides three waits that a short kernel is mostly made of.
#
# Code and arguments would come from the L3 a line at a time, so the second harts prefetch eight lines each.
# The environment is one line of the master shire, which takes 4,000 cycles to serve 2,048 harts. So one hart
# of each shire reads it, and if it holds the usual mask, the others are given a copy that their L2 can keep.

    .include "et_isa.inc"

    .equ    kArgumentMinions, 5         # 2,560 bytes hold any argument block
    .equ    kEightLinesToL2, 1 << 58 | 7
    .equ    kOwnShireCredits, 0x13ff400c0
    .equ    kPrefetchesDone, 4

    .section .text.start, "ax"
    .globl  _start
_start:
    csrr    t0, hartid
    andi    t0, t0, 63
    andi    t1, t0, 1
    beqz    t1, first_hart
    srli    t0, t0, 1
    slli    t0, t0, 9
    add     t1, a0, t0
    li      t2, kArgumentMinions << 9
    bltu    t0, t2, prefetch
    lla     t1, _start - (kArgumentMinions << 9)
    add     t1, t1, t0
    lla     t2, _etext
    bgeu    t1, t2, await_mask
prefetch:
    andi    t1, t1, -64
    li      t2, kEightLinesToL2
    or      t1, t1, t2
    li      x31, 64
    csrw    prefetch_va, t1
    j       await_mask

first_hart:
    bnez    t0, await_mask
    lw      t0, 8(a1)
    li      t1, kOwnShireCredits
    li      t2, -1
    beq     t0, t2, 1f
    sd      t2, 8(t1)                   # a credit on counter 1 says that the mask is another
    sd      t2, 24(t1)
1:  sd      t2, 0(t1)
    sd      t2, 16(t1)

await_mask:
    csrwi   fcc, 0
    csrr    t0, fccnb
    srli    t0, t0, 16
    bnez    t0, other_mask
    lla     a1, whole_chip
enter:
    call    entry_point
    csrwi   tensor_wait, kPrefetchesDone
    mv      a1, a0                      # the value to return
    li      a2, 0                       # a normal return, not a self-abort
    li      a0, 8                       # the system call that ends a kernel
    ecall

other_mask:
    lw      t0, 8(a1)
    not     t0, t0
    beqz    t0, enter                   # the credit came from a hart that is in the kernel already
    csrwi   fcc, 1
    j       enter

    .balign 8
whole_chip:
    .dword  0, 0xffffffff
