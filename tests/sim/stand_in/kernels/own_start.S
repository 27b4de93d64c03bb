#include <etsoc/isa/syscall.h>

    .section .text.init, "ax"
    .globl  _start
_start:
    .option push
    .option norelax
    lla     gp, __global_pointer$
    .option pop
    jal     entry_point
    mv      a1, a0
    li      a0, SYSCALL_RETURN_FROM_KERNEL
    li      a2, KERNEL_RETURN_SUCCESS
    ecall
