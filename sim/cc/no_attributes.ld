/* Follows a user's script. */
SECTIONS { /DISCARD/ : { *(.riscv.attributes) } }
