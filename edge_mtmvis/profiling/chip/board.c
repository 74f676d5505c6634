/* Starts the board and calls `run`. Its last line to the host is the bytes of stack that were used. */

#include "board.h"

#include <string.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define UNTOUCHED 0xA5C3E197u

/* From Arm's semihosting specification. */
enum { WRITE_TEXT = 0x04, EXIT = 0x18, FINISHED = 0x20026, FAILED = 0x20023 };

extern uint32_t stack_limit[], stack_top[];

static void ask_host(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void send(const void *values, int count) {
    for (int i = 0; i < count; i++) {
        uint32_t word;
        char text[] = "00000000 ";
        memcpy(&word, (const char *)values + 4 * i, 4);
        for (int digit = 7; digit >= 0; digit--, word >>= 4) text[digit] = "0123456789abcdef"[word & 15];
        ask_host(WRITE_TEXT, (uintptr_t)text);
    }
    ask_host(WRITE_TEXT, (uintptr_t) "\n");
}

static void fault(void) { ask_host(EXIT, FAILED); }

void reset(void) {
    COPROCESSOR_ACCESS |= 0xFu << 20; /* Turns the floating-point unit on. */
    __asm__ volatile("dsb\n\tisb");
    TIMER[2] = TIMER[1] = UINT32_MAX; /* Its reload value, and its value. */
    TIMER[0] = 1;

    volatile uint32_t *in_use, *word;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (word = stack_limit; word < in_use; word++) *word = UNTOUCHED;
    run();
    for (word = stack_limit; *word == UNTOUCHED; word++) continue;
    uint32_t stack_bytes = 4 * (uint32_t)(in_use - word);
    send(&stack_bytes, 1);
    ask_host(EXIT, FINISHED);
}

/* The first stack pointer, and where a reset, a non-maskable interrupt and any fault go. */
__attribute__((section(".vectors"), used)) static const void *const vectors[] = {stack_top, reset, fault, fault};
