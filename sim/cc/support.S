# What the C library and the etsoc/ headers expect of the platform. It is linked only where it is used.

    .section .text.et_abort, "ax"
    .weak   et_abort, abort, __assert_func
et_abort:
abort:
__assert_func:
    li      a1, -1
    li      a2, 1       # a self-abort
    li      a0, 8       # the system call that ends a kernel
    ecall
