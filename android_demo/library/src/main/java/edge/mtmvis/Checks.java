package edge.mtmvis;

import java.util.Arrays;
import java.util.List;

/** Watches one stream for a wrong unit of value or of time. "What to refuse" in export/README.md has the rules. */
final class Checks {
    private static final double AWAKE = 0.7, MOST_IN_G = 2.5, MOST_IN_M_S2 = 6 * 9.80665, FASTEST_RAD_S = 40;
    private static final int GRAVITY_READINGS = 8, TOO_FAST_READINGS = 5, MOST_SHARED = 50;
    private static final int FASTEST_HZ = 16_000, BURST_READINGS = 200;

    private final String name;
    private final double rateHz, windowUs;
    private final boolean gyro;
    /** The times of the last few readings that were too fast, as a ring. */
    private final double[] fastUs = new double[TOO_FAST_READINGS - 1];

    private boolean seeksGravity;
    private int awake, huge, oldestFast, shared;
    private double awakeSinceUs, magnitudes;

    Checks(Layout layout, Layout.Source source) {
        name = source.name();
        rateHz = layout.rateHz();
        windowUs = layout.windowSamples() * layout.periodUs();
        gyro = source.sensor().equals("gyro");
        seeksGravity = source.sensor().equals("acc") || source.sensor().equals("gravity");
        Arrays.fill(fastUs, Double.NEGATIVE_INFINITY);
    }

    /** Call it before the reading joins {@code before}, the track that the last one went to. */
    void see(Track before, double timeUs, float x, float y, float z) {
        if (timeUs != before.lastUs()) {
            shared = Math.max(shared - 1, 0);
        } else if (!before.endsWith(x, y, z) && ++shared >= MOST_SHARED) {
            throw new ReadingsException(
                    "Most readings of %s share their time with another: the times were rounded, as a float does to "
                            + "a large clock. Give each reading its own time, in nanoseconds.",
                    name);
        }
        if (seeksGravity) {
            seeGravity(timeUs, Math.sqrt(x * x + y * y + z * z));
        } else if (gyro) {
            seeRotation(timeUs, Math.max(Math.abs(x), Math.max(Math.abs(y), Math.abs(z))));
        }
    }

    /** Gravity is always there, so half a window of readings settles it. */
    private void seeGravity(double timeUs, double magnitude) {
        if (magnitude <= AWAKE) {
            return;
        }
        awakeSinceUs = awake == 0 ? timeUs : awakeSinceUs;
        awake++;
        huge += magnitude > MOST_IN_M_S2 ? 1 : 0;
        magnitudes += magnitude;
        if (awake < GRAVITY_READINGS || Math.abs(timeUs - awakeSinceUs) < windowUs / 2) {
            return;
        }
        seeksGravity = false;
        if (2 * huge > awake || magnitudes / awake < MOST_IN_G) {
            throw new ReadingsException(
                    "%s has a typical magnitude of %.2f, but gravity is 9.8. Give it in m/s², with gravity, "
                            + "not in g or mg.",
                    name, magnitudes / awake);
        }
    }

    /** A wrong unit shows only once the wearer moves, so this never ends. */
    private void seeRotation(double timeUs, float speed) {
        if (speed <= FASTEST_RAD_S) {
            return;
        }
        if (Math.abs(timeUs - fastUs[oldestFast]) < windowUs) {
            throw new ReadingsException(
                    "%s reaches %.0f, too fast for rad/s. If it is in deg/s, convert it.", name, speed);
        }
        fastUs[oldestFast] = timeUs;
        oldestFast = (oldestFast + 1) % fastUs.length;
    }

    /** For a stream that has kept nothing yet. */
    void seeStart(List<Track> held, Track current) {
        double spanS = (current.lastUs() - current.firstUs()) / 1e6;
        if (current.size > BURST_READINGS + FASTEST_HZ * spanS) {
            throw new ReadingsException(
                    "%d readings of %s lie within %.3g s. Give the time at which each was measured, in nanoseconds.",
                    current.size, name, spanS);
        }
        boolean allAlone = held.size() == Feed.MOST_HELD_RUNS;
        for (int i = 0; allAlone && i < held.size(); i++) {
            allAlone = held.get(i).size == 1;
        }
        if (allAlone) {
            throw new ReadingsException(
                    "Readings of %s are %.3g s apart, and the model needs about %.3g a second. "
                            + "Give the times in nanoseconds.",
                    name, Math.abs(current.firstUs() - held.get(held.size() - 2).firstUs()) / 1e6, rateHz);
        }
    }
}
