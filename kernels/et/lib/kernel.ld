/* One segment at file offset 0x1000, which is what the card's loader assumes when it moves a kernel. */
ENTRY(_start)

PHDRS { image PT_LOAD; }

SECTIONS {
  . = 0x8005801000;
  .text : { KEEP(*(.text.init .text.start)) *(.text .text.*) } :image
  PROVIDE(_etext = .);
  .rodata : ALIGN(64) { *(.rodata .rodata.* .srodata .srodata.*) } :image
  .data : ALIGN(64) { *(.data .data.* .sdata .sdata.*) } :image
  PROVIDE(__global_pointer$ = ADDR(.data) + 0x800);  /* for start-up code that asks for it */
  .bss : ALIGN(64) { *(.bss .bss.* .sbss .sbss.* COMMON) } :image
  .init_array : { KEEP(*(.init_array .init_array.* .ctors)) } :image
  .tdata : { *(.tdata .tdata.*) } :image
  .tbss : { *(.tbss .tbss.*) } :image
  /* The card's loader would mistake the attributes' program header for a segment. */
  /DISCARD/ : { *(.riscv.attributes) *(.eh_frame) }
}

ASSERT(SIZEOF(.init_array) == 0, "a global object needs a constructor, which nothing runs on the card; make it constexpr")
ASSERT(SIZEOF(.tdata) + SIZEOF(.tbss) == 0, "thread-local variables need start-up code and a linker script of your own")
