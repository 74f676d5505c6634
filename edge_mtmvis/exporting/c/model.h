#ifndef MTM_MODEL_H
#define MTM_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The model's sizes go here. */

/* The label that means none of the activities. Theirs are 0 to MTM_ACTIVITIES - 1. */
#define MTM_UNKNOWN MTM_ACTIVITIES

/* Names are UTF-8. They are a user's text, so never use one as a format. */
extern const char *const mtm_labels[MTM_ACTIVITIES + 1];
extern const char *const mtm_routines[MTM_ROUTINES + 1];
extern const struct mtm_stream { const char *view, *sensor, *unit; } mtm_streams[MTM_STREAMS];

/* A gesture, a fall or the like, once it is over. Times count from the first reading. */
typedef struct {
    int label;
    float confidence;
    double start_s, end_s;
} mtm_event;

/* The answer for one window. Its pointers hold until the next window. */
typedef struct {
    uint32_t number;            /* The window starts at reading number * MTM_HOP_SAMPLES. */
    int label;                  /* The answer to act on. Its name is mtm_labels[label]. */
    float confidence;           /* The chance that the label is right. */
    int best;                   /* The top activity of this window alone. */
    int routine;                /* -1 if the model has no routines. */
    float unknown;              /* Higher is less like anything taught. */
    const float *probabilities; /* MTM_ACTIVITIES of them. */
    const float *descriptors;   /* MTM_DESCRIPTORS of them, stream by stream. */
    bool has_event;             /* Whether this window shows `event` to be over. */
    mtm_event event;
} mtm_result;

/* All the memory that one recording needs. It is too large for most stacks, and its fields are private.
   C has no empty arrays, so some have a spare place. */
typedef struct {
    int next, until_due;
    uint32_t next_number, last_number;
    int last_label; /* -1 if the next window has no past. */
    int unbroken[MTM_STREAMS], missing[MTM_STREAMS];
    float belief[MTM_ACTIVITIES + 1];
    uint32_t reported_until;
    struct mtm_candidate {
        uint32_t first, last, windows;
        float confidences;
        bool reported;
    } candidates[MTM_EVENTS + 1];
    float state[MTM_STATE_FLOATS + 1];
    float ring[MTM_STREAMS][3][MTM_WINDOW_SAMPLES];
    float work[MTM_WORK_FLOATS];
} mtm_recognizer;

/* Begin a recording. Call it first, and again after a pause in the readings. */
void mtm_start(mtm_recognizer *recognizer);

/* Call it MTM_RATE_HZ times a second, with x, y and z of each stream in turn: 3 * MTM_STREAMS values in the
   streams' units. Give NAN for a stream that has no reading. Returns true if it has filled `result`. */
bool mtm_push(mtm_recognizer *recognizer, const float *readings, mtm_result *result);

/* In place of mtm_push, answer a window that you cut yourself: [MTM_STREAMS][3][MTM_WINDOW_SAMPLES] finite
   values, and a flag for each stream. Returns false if no stream is present. */
bool mtm_answer(mtm_recognizer *recognizer, uint32_t number, const float *window, const bool *present,
                mtm_result *result);

/* End a recording and begin the next. Returns true if an event was still going on, and fills `event`. */
bool mtm_flush(mtm_recognizer *recognizer, mtm_event *event);

#ifdef __cplusplus
}
#endif

#endif
