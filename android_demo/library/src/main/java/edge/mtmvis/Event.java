package edge.mtmvis;

/**
 * One gesture, fall or stroke.
 *
 * @param startNs on the readings' clock
 * @param confidence the mean of its windows'
 */
public record Event(long startNs, long endNs, String label, float confidence) {}
