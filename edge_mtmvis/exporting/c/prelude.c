#include "model.h"

#include <math.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "Build model.c without -ffast-math and -Ofast: it must see a NaN, and keep the order of its sums."
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline float square(float x) { return x * x; }
static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float smaller(float a, float b) { return a < b ? a : b; }
