/* One row times weights laid out as [blocks][inputs][8]. A block's eight sums stay in registers. */
static void dense(float *restrict sums, const float *restrict row, const float *restrict weights, int inputs,
                  int blocks) {
    for (; blocks > 0; blocks--, sums += 8) {
        float s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
        for (const float *x = row; x != row + inputs; x++, weights += 8) {
            s0 += *x * weights[0];
            s1 += *x * weights[1];
            s2 += *x * weights[2];
            s3 += *x * weights[3];
            s4 += *x * weights[4];
            s5 += *x * weights[5];
            s6 += *x * weights[6];
            s7 += *x * weights[7];
        }
        sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
        sums[4] = s4, sums[5] = s5, sums[6] = s6, sums[7] = s7;
    }
}
