/* Arm's MPS2 board with the AN386 image. The emulator loads each section in place, into zeroed memory. */
MEMORY {
    CODE : ORIGIN = 0x00000000, LENGTH = 4M
    RAM : ORIGIN = 0x20000000, LENGTH = 4M
}
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) . = ALIGN(8); stack_limit = .; } > RAM
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
