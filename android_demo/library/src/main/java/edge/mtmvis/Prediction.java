package edge.mtmvis;

import java.text.Normalizer;

/**
 * One window's answer.
 *
 * @param startNs on the readings' clock
 * @param label the answer to act on: the likeliest given this window and the past, or {@link #UNKNOWN}
 * @param confidence the chance that {@code label} is right
 * @param best the top activity in this window alone
 * @param routine null unless the model follows routines
 * @param manifest of the bundle that answered; {@code probabilities} are in the order of its labels
 * @param present 1 or 0 for each of the model's streams
 * @param descriptors [streams, the model's width] for a {@link Stage}, or null if the graph has none
 */
public record Prediction(
        long startNs,
        long endNs,
        String label,
        float confidence,
        String best,
        String routine,
        float[] probabilities,
        float unknown,
        Manifest manifest,
        float[] present,
        float[] descriptors) {
    /** None of the activities. As a label in a {@link Stage}, it teaches that. */
    public static final String UNKNOWN = "unknown";

    /** Whether a name is {@link #UNKNOWN} in any letter case or Unicode form, which no activity's name can be. */
    public static boolean isUnknown(String name) {
        return Normalizer.normalize(name, Normalizer.Form.NFKC).equalsIgnoreCase(UNKNOWN);
    }
}
