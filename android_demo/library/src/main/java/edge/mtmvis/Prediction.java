package edge.mtmvis;

/**
 * One window's answer.
 *
 * @param startNs on the readings' clock
 * @param label the answer to act on: smoothed over the past, or {@link #UNKNOWN}
 * @param confidence the smoothed probability of the top activity
 * @param best the top activity in this window alone
 * @param routine null unless the model follows routines
 * @param manifest of the bundle that answered; {@code probabilities} are in the order of its labels
 * @param present 1 or 0 for each of the model's streams
 * @param descriptors [streams, 64] for a {@link Stage}, or null if the graph has none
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
    public static final String UNKNOWN = "unknown";
}
