/* Add four products to a sum. The weights are in the order 0, 2, 1, 3, which is how Arm unpacks them. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
static inline int32_t add_four(int32_t sum, const int16_t *x, const int8_t *weights) {
    int32_t first, second, four, two;
    memcpy(&first, x, 4);
    memcpy(&second, x + 2, 4);
    memcpy(&four, weights, 4);
    __asm__("sxtb16 %1, %2\n\t"
            "smlad %0, %1, %3, %0\n\t"
            "sxtb16 %1, %2, ror #8\n\t"
            "smlad %0, %1, %4, %0"
            : "+&r"(sum), "=&r"(two)
            : "r"(four), "r"(first), "r"(second));
    return sum;
}
#else
static inline int32_t add_four(int32_t sum, const int16_t *x, const int8_t *weights) {
    return sum + x[0] * weights[0] + x[1] * weights[2] + x[2] * weights[1] + x[3] * weights[3];
}
#endif

/* One row times weights laid out as [blocks][inputs / 4][4 outputs][4 inputs]. */
static void dense_int8(int32_t *restrict sums, const int16_t *restrict row, const int8_t *restrict weights,
                       int inputs, int blocks) {
    for (; blocks > 0; blocks--, sums += 4) {
        int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
        for (const int16_t *x = row; x != row + inputs; x += 4, weights += 16) {
            s0 = add_four(s0, x, weights);
            s1 = add_four(s1, x, weights + 4);
            s2 = add_four(s2, x, weights + 8);
            s3 = add_four(s3, x, weights + 12);
        }
        sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
    }
}

/* The nearest of a grid's 256 values, in steps from its zero. `below` of them are negative. */
static inline int on_grid(float steps, int below) {
    return (int)smaller(larger(steps + ((float)below + 0.5f), 0), 255) - below;
}
