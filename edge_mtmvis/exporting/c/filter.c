/* Outputs to labels: the Bayes filter of export/README.md, in single precision. */

#define LEAST_PROBABILITY 1e-3f
#define MOST_UNKNOWN_LEAD 7.0f
#define MOST_ODDS 999999.0f

static int highest(const float *values, int count) {
    int top = 0;
    for (int i = 1; i < count; i++) {
        if (values[i] > values[top]) top = i;
    }
    return top;
}

/* From the result's probabilities and unknown score, fill in its best, label and confidence. */
static void filter(float *belief, bool has_past, mtm_result *result) {
    const int answers = MTM_ACTIVITIES + 1;
    result->best = highest(result->probabilities, MTM_ACTIVITIES);
    float top = larger(result->probabilities[result->best], LEAST_PROBABILITY);
    float lead = smaller(UNKNOWN_SHARPNESS * (result->unknown - UNKNOWN_THRESHOLD), MOST_UNKNOWN_LEAD);

    /* Evidence is a logarithm, and relative to the strongest, so no power of it overflows. */
    float total = 0;
    for (int i = 0; i < answers; i++) {
        float evidence = lead;
        if (i != MTM_UNKNOWN) evidence = logf(larger(result->probabilities[i], LEAST_PROBABILITY) / top);
        float prior = has_past ? (1 - SWITCH_CHANCE) * belief[i] + SWITCH_CHANCE / (float)answers : 1;
        belief[i] = prior * expf(SHARPNESS * (evidence - larger(lead, 0)));
        total += belief[i];
    }
    result->label = highest(belief, answers);

    /* The rest is summed, since 1 less a belief near 1 would keep few digits. */
    float rest = 0;
    for (int i = 0; i < answers; i++) {
        belief[i] /= total;
        if (i != result->label) rest += belief[i];
    }
    float odds = belief[result->label] / larger(rest, 1 / (MOST_ODDS + 1));
    result->confidence = 1 / (1 + expf(-CONFIDENCE_SLOPE * logf(odds) - CONFIDENCE_OFFSET));
}
