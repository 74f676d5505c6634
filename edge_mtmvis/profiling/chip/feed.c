/* Pushes readings to a model. It sends the recognizer's size, and then five lines for each window. */

#include "board.h"
#include "model.h"

static const float readings[][3 * MTM_STREAMS] = {
#include "readings.inc"
};
static mtm_recognizer recognizer;

void run(void) {
    uint32_t size = sizeof recognizer;
    send(&size, 1);
    mtm_start(&recognizer);
    mtm_result result;
    uint32_t start = ticks();
    for (unsigned i = 0; i < sizeof readings / sizeof *readings; i++) {
        if (!mtm_push(&recognizer, readings[i], &result)) continue;
        uint32_t counts[] = {ticks() - start, (uint32_t)result.label};
        send(counts, 2);
        send(&result.confidence, 1);
        send(result.probabilities, MTM_ACTIVITIES);
        send(&result.unknown, 1);
        send(result.descriptors, MTM_DESCRIPTORS);
        start = ticks();
    }
}
