/* What a program on the emulated board can call. It defines `run`. */

#include <stdint.h>

void run(void);

/* The board's timer counts down. The emulator moves it by the same amount for each instruction. */
#define TIMER ((volatile uint32_t *)0x40000000)
static inline uint32_t ticks(void) { return ~TIMER[1]; }

/* Send 32-bit values to the host, as one line. */
void send(const void *values, int count);
