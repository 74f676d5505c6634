package edge.mtmvis;

import java.util.Arrays;

/** One stream's readings, at any rate, to its part of a window. export/README.md has the rules. */
final class Resampler {
    /** How far the low-pass filter reaches on each side, in samples at the model's rate. */
    static final int MARGIN = 10;

    private static final int MAX_FACTOR = 256;
    private static final float[][] KERNELS = new float[MAX_FACTOR + 1][];

    final Track track = new Track();
    private final int samples, hop, offset;
    private final double periodUs, hopUs, spanUs, maxGapUs;
    private float[] fine = new float[0];
    /** The run of readings that covers the window. */
    private int low, high;
    /** The window that may take its first samples from the one before, and what those were made from. */
    private long sharing = -1;

    private int sharedFactor, sharedEdits;

    Resampler(Layout layout, int stream) {
        samples = layout.windowSamples();
        hop = layout.hopSamples();
        offset = stream * 3 * samples;
        periodUs = layout.periodUs();
        hopUs = layout.hopUs();
        spanUs = layout.spanUs();
        maxGapUs = layout.streams().get(stream).maxGapS() * 1e6;
    }

    /** Whether the window has all the readings that it will use. A filtered one uses some after its end. */
    boolean complete(double originUs, long number) {
        double reachUs = track.lastUs() - originUs - spanUs;
        return reachUs / hopUs >= number
                && ((reachUs - MARGIN * periodUs) / hopUs >= number
                        || factor(originUs + number * hopUs, 0, track.size) == 1);
    }

    /** How many times denser than the model's rate the window's readings are. */
    private int factor(double startUs, int from, int to) {
        long count = track.firstFrom(Math.nextUp(startUs + spanUs), from, to) - track.firstFrom(startUs, from, to);
        return (int) Math.max(1, Math.min(MAX_FACTOR, (10 * count + 9L * samples - 1) / (10L * samples)));
    }

    private boolean findRun(double originUs, long number) {
        double[] time = track.timeUs;
        for (low = 0; low < track.size && (time[low] - originUs - periodUs) / hopUs <= number; low = high) {
            high = low + 1;
            while (high < track.size && time[high] - time[high - 1] <= maxGapUs) {
                high++;
            }
            if ((time[high - 1] - originUs - (samples - 2) * periodUs) / hopUs >= number) {
                return true;
            }
        }
        return false;
    }

    /** Writes this stream's part of {@code window}, which holds the last one, and says whether it is present. */
    boolean fill(double originUs, long number, float[] window) {
        if (!findRun(originUs, number)) {
            Arrays.fill(window, offset, offset + 3 * samples, 0);
            return false;
        }
        double startUs = originUs + number * hopUs;
        int factor = factor(startUs, low, high), kept = 0;
        // Windows overlap, so the samples that they share are made once.
        if (number == sharing && factor == sharedFactor && track.edits == sharedEdits) {
            kept = samples - hop;
            for (int row = offset; row < offset + 3 * samples; row += samples) {
                System.arraycopy(window, row + hop, window, row, kept);
            }
        }
        int margin = factor > 1 ? MARGIN : 0, count = samples - kept;
        long firstStep = (number * hop + kept - margin) * factor;
        if (factor == 1) {
            interpolate(originUs, firstStep, periodUs, count, window, offset + kept, samples);
        } else {
            int steps = (count - 1 + 2 * margin) * factor + 1;
            if (fine.length < 3 * steps) {
                fine = new float[3 * steps];
            }
            interpolate(originUs, firstStep, periodUs / factor, steps, fine, 0, steps);
            filter(factor, steps, count, window, offset + kept);
        }
        // Samples that held the run's last reading may come out otherwise once it goes on.
        sharing = track.timeUs[high - 1] >= startUs + spanUs + margin * periodUs ? number + 1 : -1;
        sharedFactor = factor;
        sharedEdits = track.edits;
        return true;
    }

    /** Writes {@code count} points of a grid to {@code out}, with the axes {@code stride} apart. */
    private void interpolate(
            double originUs, long firstStep, double stepUs, int count, float[] out, int at, int stride) {
        double[] time = track.timeUs;
        float[] xyz = track.xyz;
        int last = high - 1;
        int i = Math.max(track.firstFrom(originUs + firstStep * stepUs, low, high) - 1, low);
        for (int n = 0; n < count; n++) {
            double t = (firstStep + n) * stepUs;
            while (i < last && time[i + 1] - originUs <= t) {
                i++;
            }
            double sinceUs = t - (time[i] - originUs);
            float x = xyz[3 * i], y = xyz[3 * i + 1], z = xyz[3 * i + 2];
            if (i < last && sinceUs > 0) {
                float share = (float) sinceUs / (float) (time[i + 1] - time[i]);
                x += share * (xyz[3 * i + 3] - x);
                y += share * (xyz[3 * i + 4] - y);
                z += share * (xyz[3 * i + 5] - z);
            }
            out[at + n] = x;
            out[at + stride + n] = y;
            out[at + 2 * stride + n] = z;
        }
    }

    private void filter(int factor, int steps, int count, float[] window, int at) {
        float[] kernel = kernel(factor), in = fine;
        for (int n = 0; n < count; n++) {
            int cx = (n + MARGIN) * factor, cy = cx + steps, cz = cy + steps;
            float x = 0, y = 0, z = 0;
            for (int j = kernel.length - 1; j > 0; j--) { // The small weights first, which rounds less.
                float weight = kernel[j];
                x += weight * (in[cx - j] + in[cx + j]);
                y += weight * (in[cy - j] + in[cy + j]);
                z += weight * (in[cz - j] + in[cz + j]);
            }
            window[at + n] = x + kernel[0] * in[cx];
            window[at + samples + n] = y + kernel[0] * in[cy];
            window[at + 2 * samples + n] = z + kernel[0] * in[cz];
        }
    }

    /** The centre and one side of a Hamming-windowed sinc that stops at the model's Nyquist rate. */
    private static synchronized float[] kernel(int factor) {
        if (KERNELS[factor] == null) {
            var weights = new double[MARGIN * factor + 1];
            double sum = weights[0] = 1;
            for (int j = 1; j < weights.length; j++) {
                double angle = Math.PI * 0.84 * j / factor;
                weights[j] = Math.sin(angle) / angle * (0.54 + 0.46 * Math.cos(Math.PI * j / (MARGIN * factor)));
                sum += 2 * weights[j];
            }
            KERNELS[factor] = new float[weights.length];
            for (int j = 0; j < weights.length; j++) {
                KERNELS[factor][j] = (float) (weights[j] / sum);
            }
        }
        return KERNELS[factor];
    }
}
