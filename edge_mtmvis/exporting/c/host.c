/* Readings to windows, and the functions of model.h. */

#define LARGEST_READING 1e6f

const char *const mtm_labels[MTM_ACTIVITIES + 1] = LABEL_NAMES;
const char *const mtm_routines[MTM_ROUTINES + 1] = ROUTINE_NAMES;
const struct mtm_stream mtm_streams[MTM_STREAMS] = STREAM_NAMES;

static const int most_missing[MTM_STREAMS] = MOST_MISSING;
static const struct { int input, output, floats; } state_ports[] = STATE_PORTS;

static void copy(float *to, const float *from, int floats) { memcpy(to, from, (size_t)floats * sizeof *to); }

static bool has_past(const mtm_recognizer *recognizer, uint32_t number) {
    return recognizer->last_label >= 0 && number == recognizer->last_number + 1;
}

/* Run the graph, and carry its state from the window before. */
static void run_with_state(mtm_recognizer *recognizer, bool follows) {
    float *work = recognizer->work, *state = recognizer->state;
    if (!follows) memset(state, 0, sizeof recognizer->state);
    for (int i = 0; i < COUNT(state_ports); state += state_ports[i++].floats) {
        copy(work + state_ports[i].input, state, state_ports[i].floats);
    }
    run_graph(work);
    state = recognizer->state;
    for (int i = 0; i < COUNT(state_ports); state += state_ports[i++].floats) {
        copy(state, work + state_ports[i].output, state_ports[i].floats);
    }
}

/* Each row of `samples` is a ring, whose first sample is at `oldest`. */
static bool answer(mtm_recognizer *recognizer, uint32_t number, const float *samples, int oldest,
                   const bool *present, mtm_result *result) {
    bool any = false, follows = has_past(recognizer, number);
    for (int stream = 0; stream < MTM_STREAMS; stream++) any |= present[stream];
    if (!any) return false;

    float *work = recognizer->work;
    for (int stream = 0; stream < MTM_STREAMS; stream++) work[AT_PRESENT + stream] = present[stream];
    for (int row = 0; row < 3 * MTM_STREAMS; row++, samples += MTM_WINDOW_SAMPLES) {
        float *window = work + AT_WINDOWS + row * MTM_WINDOW_SAMPLES;
        if (present[row / 3]) {
            copy(window, samples + oldest, MTM_WINDOW_SAMPLES - oldest);
            copy(window + MTM_WINDOW_SAMPLES - oldest, samples, oldest);
        } else {
            memset(window, 0, MTM_WINDOW_SAMPLES * sizeof *window);
        }
    }
    run_with_state(recognizer, follows);

    result->number = number;
    result->probabilities = work + AT_PROBABILITIES;
    result->unknown = work[AT_UNKNOWN];
    result->descriptors = MTM_DESCRIPTORS ? work + AT_DESCRIPTORS : NULL;
    result->routine = MTM_ROUTINES ? highest(work + AT_ROUTINE, MTM_ROUTINES) : -1;
    filter(recognizer->belief, follows, result);
    find_event(recognizer, follows, result);
    return true;
}

static int before(int place, int readings) {
    return place >= readings ? place - readings : place - readings + MTM_WINDOW_SAMPLES;
}

/* Redraw the `missing` values before `now` as a straight line between their neighbours. */
static void bridge(float *ring, int now, int missing) {
    float step = (ring[now] - ring[before(now, missing + 1)]) / (float)(missing + 1);
    for (int back = 1; back <= missing; back++) ring[before(now, back)] = ring[now] - step * (float)back;
}

/* A missing reading repeats the last one until the next comes. Too many in a row break the stream. */
static void keep(mtm_recognizer *recognizer, int stream, const float *xyz) {
    float(*ring)[MTM_WINDOW_SAMPLES] = recognizer->ring[stream];
    int now = recognizer->next, *missing = &recognizer->missing[stream];
    int *unbroken = &recognizer->unbroken[stream];
    if (fabsf(xyz[0]) < LARGEST_READING && fabsf(xyz[1]) < LARGEST_READING && fabsf(xyz[2]) < LARGEST_READING) {
        ring[0][now] = xyz[0], ring[1][now] = xyz[1], ring[2][now] = xyz[2];
        for (int axis = 0; *missing && axis < 3; axis++) bridge(ring[axis], now, *missing);
        *missing = 0;
    } else if (*unbroken && *missing < most_missing[stream]) {
        for (int axis = 0; axis < 3; axis++) ring[axis][now] = ring[axis][before(now, 1)];
        ++*missing;
    } else {
        *unbroken = *missing = 0;
        return;
    }
    if (*unbroken < MTM_WINDOW_SAMPLES) ++*unbroken;
}

void mtm_start(mtm_recognizer *recognizer) {
    memset(recognizer, 0, sizeof *recognizer);
    recognizer->until_due = MTM_WINDOW_SAMPLES;
    recognizer->last_label = -1;
}

bool mtm_push(mtm_recognizer *recognizer, const float *readings, mtm_result *result) {
    for (int stream = 0; stream < MTM_STREAMS; stream++) keep(recognizer, stream, readings + 3 * stream);
    if (++recognizer->next == MTM_WINDOW_SAMPLES) recognizer->next = 0;
    if (--recognizer->until_due) return false;

    recognizer->until_due = MTM_HOP_SAMPLES;
    bool present[MTM_STREAMS];
    for (int stream = 0; stream < MTM_STREAMS; stream++) {
        present[stream] = recognizer->unbroken[stream] == MTM_WINDOW_SAMPLES;
    }
    const float *samples = (const float *)recognizer->ring;
    return answer(recognizer, recognizer->next_number++, samples, recognizer->next, present, result);
}

bool mtm_answer(mtm_recognizer *recognizer, uint32_t number, const float *window, const bool *present,
                mtm_result *result) {
    return answer(recognizer, number, window, 0, present, result);
}

bool mtm_flush(mtm_recognizer *recognizer, mtm_event *event) {
    bool found = report(recognizer, event);
    mtm_start(recognizer);
    return found;
}
