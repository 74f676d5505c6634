package edge.mtmvis;

import java.util.List;

/** An exponential average of the outputs, which starts afresh after a skipped window. */
final class Smoother {
    private final List<String> labels;
    private final double smoothing, threshold;
    private final float[] average;
    private double unknown;
    private long next = -1;
    float confidence;

    Smoother(List<String> labels, double smoothing, double threshold) {
        this.labels = labels;
        this.smoothing = smoothing;
        this.threshold = threshold;
        average = new float[labels.size()];
    }

    boolean follows(long number) {
        return number == next;
    }

    /** Takes a window, sets {@link #confidence}, and returns the label. */
    String step(long number, float[] probabilities, float score) {
        double past = follows(number) ? smoothing : 0;
        next = number + 1;
        for (int i = 0; i < average.length; i++) {
            average[i] = probabilities[i] + (float) past * (average[i] - probabilities[i]);
        }
        unknown = score + past * (unknown - score);
        int top = highest(average);
        confidence = average[top];
        return unknown > threshold ? Prediction.UNKNOWN : labels.get(top);
    }

    static int highest(float[] values) {
        int top = 0;
        for (int i = 1; i < values.length; i++) {
            if (values[i] > values[top]) {
                top = i;
            }
        }
        return top;
    }
}
