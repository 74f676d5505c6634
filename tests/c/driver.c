/* Takes commands from standard input, and prints a line of JSON for each answer. It includes model.c, so that
   the filter and the events can be run alone. */

#include <stdio.h>
#include <stdlib.h>

#include "model.c"

static mtm_recognizer recognizer;
static mtm_result result;
static float values[3 * MTM_STREAMS * MTM_WINDOW_SAMPLES];

static float next(void) {
    float value;
    if (scanf("%f", &value) != 1) exit(2);
    return value;
}

static const float *read_values(int count) {
    for (int i = 0; i < count; i++) values[i] = next();
    return values;
}

static void print_list(const char *name, const float *list, int count) {
    printf("\"%s\": [", name);
    for (int i = 0; list && i < count; i++) printf("%s%.9g", i ? ", " : "", list[i]);
    printf("], ");
}

static void print_result(void) {
    printf("{\"number\": %u, \"confidence\": %.9g, ", (unsigned)result.number, result.confidence);
    printf("\"best\": %d, \"routine\": %d, \"unknown\": %.9g, ", result.best, result.routine, result.unknown);
    print_list("probabilities", result.probabilities, MTM_ACTIVITIES);
    print_list("descriptors", result.descriptors, MTM_DESCRIPTORS);
    if (result.has_event) {
        mtm_event e = result.event;
        printf("\"event\": [%d, %.9g, %.9g, %.9g], ", e.label, e.start_s, e.end_s, e.confidence);
    }
    printf("\"label\": \"");
    for (const char *byte = mtm_labels[result.label]; *byte; byte++) printf("%02x", (unsigned char)*byte);
    printf("\"}\n");
}

static bool obey(char command) {
    if (command == 'p') return mtm_push(&recognizer, read_values(3 * MTM_STREAMS), &result);
    if (command == 'x') return result.has_event = mtm_flush(&recognizer, &result.event);
    result.number = (uint32_t)next();
    bool follows = has_past(&recognizer, result.number);
    if (command == 'w') {
        bool present[MTM_STREAMS];
        for (int i = 0; i < MTM_STREAMS; i++) present[i] = next() != 0;
        return mtm_answer(&recognizer, result.number, read_values(COUNT(values)), present, &result);
    }
    if (command == 'f') {
        result.unknown = next();
        result.probabilities = read_values(MTM_ACTIVITIES);
        filter(recognizer.belief, follows, &result);
    } else {
        result.label = (int)next();
        result.confidence = next();
    }
    find_event(&recognizer, follows, &result);
    return true;
}

int main(void) {
    mtm_start(&recognizer);
    for (char command; scanf(" %c", &command) == 1;) {
        if (obey(command)) print_result();
    }
    return 0;
}
