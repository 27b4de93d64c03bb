/* Like the vendor's scripts, this takes its address from the command line and has a global pointer. */
SECTIONS {
  . = BASE_ADDRESS;
  .text : { *(.text.init) *(.text .text.*) }
  .data : ALIGN(64) {
    __global_pointer$ = . + 0x400;
    *(.sdata .sdata.* .data .data.*)
  }
  /DISCARD/ : { *(.riscv.attributes) }
}
