package edge.mtmvis;

import java.util.Arrays;
import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;

/** The Bayes filter that turns windows' outputs into the answer to act on. export/README.md has the rule. */
final class Filter {
    /** The manifest's {@code filter}, and its {@code unknown_threshold}. */
    record Settings(
            double switchChance,
            double sharpness,
            double unknownSharpness,
            double unknownThreshold,
            double confidenceSlope,
            double confidenceOffset) {
        static Settings of(JSONObject manifest) throws JSONException {
            double threshold = manifest.getDouble("unknown_threshold");
            JSONObject filter = manifest.optJSONObject("filter");
            if (filter == null) { // The format's defaults.
                return new Settings(0.04, 1.5, 4 / Math.max(threshold, 1e-6), threshold, 0.5, 0);
            }
            return new Settings(
                    filter.getDouble("switch_chance"),
                    filter.getDouble("sharpness"),
                    filter.getDouble("unknown_sharpness"),
                    threshold,
                    filter.getDouble("confidence_slope"),
                    filter.getDouble("confidence_offset"));
        }
    }

    record Answer(String label, double confidence) {}

    /** No one window can rule an activity out. */
    private static final double LEAST_PROBABILITY = 1e-3;
    /** Nor can it rule out all of them: this is about the same bound, as a logarithm. */
    private static final double MOST_UNKNOWN_LEAD = 7;

    private static final double SUREST = 0.999999;

    private final List<String> labels;
    private final Settings settings;
    /** A chance for each label, and a last one for {@code unknown}. */
    private final double[] belief;

    private long next = -1;

    Filter(List<String> labels, Settings settings) {
        this.labels = labels;
        this.settings = settings;
        belief = new double[labels.size() + 1];
    }

    /** Whether that window comes straight after the last one. If not, the past is dropped. */
    boolean follows(long number) {
        return number == next;
    }

    Answer step(long number, float[] probabilities, float unknown) {
        if (!follows(number)) {
            Arrays.fill(belief, 1.0 / belief.length);
        }
        next = number + 1;

        double total = 0, strongest = 0;
        for (int i = 0; i < labels.size(); i++) {
            double evidence = probabilities[i] > LEAST_PROBABILITY ? probabilities[i] : LEAST_PROBABILITY;
            strongest = Math.max(strongest, evidence);
            total += weigh(i, evidence);
        }
        double lead = settings.unknownSharpness * (unknown - settings.unknownThreshold);
        total += weigh(labels.size(), strongest * Math.exp(Math.min(lead, MOST_UNKNOWN_LEAD)));

        int top = 0;
        for (int i = 0; i < belief.length; i++) {
            belief[i] /= total;
            top = belief[i] > belief[top] ? i : top;
        }
        return new Answer(top < labels.size() ? labels.get(top) : Prediction.UNKNOWN, confidence(belief[top]));
    }

    /** Replaces one belief with its prior times its evidence, and returns that. */
    private double weigh(int place, double evidence) {
        double prior = (1 - settings.switchChance) * belief[place] + settings.switchChance / belief.length;
        belief[place] = prior * Math.pow(evidence, settings.sharpness);
        return belief[place];
    }

    private double confidence(double topBelief) {
        double chance = Math.min(topBelief, SUREST);
        double logOdds = Math.log(chance / (1 - chance));
        return 1 / (1 + Math.exp(-settings.confidenceSlope * logOdds - settings.confidenceOffset));
    }
}
