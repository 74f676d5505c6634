/* Labels to events, by the rule of export/README.md. Lengths are counts of windows. */

static const struct {
    int label;
    uint32_t least, least_gap;
} event_rules[] = EVENT_RULES;

/* The label's place among the events, or -1. */
static int event_of(int label) {
    for (int i = 0; i < MTM_EVENTS; i++) {
        if (event_rules[i].label == label) return i;
    }
    return -1;
}

/* Where the time that a window speaks of begins. */
static double slot_start_s(uint32_t number) {
    return number * (MTM_HOP_SAMPLES / MTM_RATE_HZ) +
           ((MTM_WINDOW_SAMPLES - MTM_HOP_SAMPLES / 2.0) / MTM_RATE_HZ - LAG_S);
}

/* The candidate of the last window's label, once, if it has held for long enough. */
static bool report(mtm_recognizer *recognizer, mtm_event *event) {
    int place = event_of(recognizer->last_label);
    if (place < 0) return false;
    struct mtm_candidate *found = &recognizer->candidates[place];
    if (found->reported || found->windows < event_rules[place].least) return false;
    uint32_t first = found->first > recognizer->reported_until ? found->first : recognizer->reported_until;
    found->reported = true;
    recognizer->reported_until = found->last + 1;
    event->label = recognizer->last_label;
    event->confidence = found->confidences / (float)found->windows;
    event->start_s = slot_start_s(first);
    event->end_s = slot_start_s(found->last + 1);
    return true;
}

/* From the result's number, label and confidence, fill in its event. */
static void find_event(mtm_recognizer *recognizer, bool has_past, mtm_result *result) {
    bool changed = !has_past || result->label != recognizer->last_label;
    result->has_event = changed && report(recognizer, &result->event);
    if (!has_past) {
        memset(recognizer->candidates, 0, sizeof recognizer->candidates);
        recognizer->reported_until = 0;
    }
    recognizer->last_label = result->label;
    recognizer->last_number = result->number;

    int place = event_of(result->label);
    if (place < 0) return;
    struct mtm_candidate *candidate = &recognizer->candidates[place];
    if (!candidate->windows || result->number - candidate->last - 1 >= event_rules[place].least_gap) {
        *candidate = (struct mtm_candidate){.first = result->number};
    }
    candidate->last = result->number;
    candidate->windows++;
    candidate->confidences += result->confidence;
}
