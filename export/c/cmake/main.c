/* Labels readings from standard input: at the model's rate, x, y and z of each stream, with spaces between. */

#include <stdio.h>

#include "model.h"

static mtm_recognizer recognizer;

static bool read_all_streams(float *readings) {
    for (int i = 0; i < 3 * MTM_STREAMS; i++) {
        if (scanf("%f", &readings[i]) != 1) return false;
    }
    return true;
}

static void print_event(const mtm_event *event) {
    printf("event\t%s\t%.2f s to %.2f s\n", mtm_labels[event->label], event->start_s, event->end_s);
}

int main(void) {
    float readings[3 * MTM_STREAMS];
    mtm_result result;
    mtm_start(&recognizer);
    while (read_all_streams(readings)) {
        if (!mtm_push(&recognizer, readings, &result)) continue;
        printf("%lu\t%s\t%.4f\n", (unsigned long)result.number, mtm_labels[result.label], result.confidence);
        if (result.has_event) print_event(&result.event);
    }
    if (mtm_flush(&recognizer, &result.event)) print_event(&result.event);
    return 0;
}
