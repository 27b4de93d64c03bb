# The firmware enters here with the arguments in a0, the environment in a1 and a stack in sp.

    .section .text.start, "ax"
    .globl  _start
_start:
#ifdef ETSIM_FOREIGN_SCRIPT
    # If the linker script defines this symbol, the linker reaches data through gp.
    .weak   __global_pointer$
    .option push
    .option norelax
    lla     gp, __global_pointer$
    .option pop
#endif
    call    entry_point
    mv      a1, a0      # the value to return
    li      a2, 0       # a normal return, not a self-abort
    li      a0, 8       # the system call that ends a kernel
    ecall
