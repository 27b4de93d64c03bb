/* One segment at file offset 0x1000, which is what the card's loader assumes when it moves a kernel. */
ENTRY(_start)

PHDRS { image PT_LOAD; }

SECTIONS {
  . = 0x8005801000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) } :image
  .rodata : ALIGN(64) { *(.rodata .rodata.* .srodata .srodata.*) } :image
  .data : ALIGN(64) { *(.data .data.* .sdata .sdata.*) } :image
  .bss : ALIGN(64) { *(.bss .bss.* .sbss .sbss.* COMMON) } :image
  /* The card's loader would mistake the attributes' program header for a segment. */
  /DISCARD/ : { *(.riscv.attributes) *(.eh_frame) }
}
