package edge.mtmvis;

import java.util.List;
import java.util.function.Consumer;

/**
 * Live readings to predictions, in constant memory and with no allocation for a reading.
 *
 * <p>A window is answered, on the thread that pushes, once every sensor has reached its end. One that is still
 * behind 2 s later counts as absent from it. Values are in Android's units, and times are on one clock.
 */
public final class Stream {
    private final List<Layout.Source> sources;
    private final Consumer<Prediction> listener;
    private final Windower windower;
    private final Labeller labeller;

    Stream(Recognizer recognizer, List<Layout.Source> sources, Consumer<Prediction> listener) {
        this.sources = sources;
        this.listener = listener;
        Layout layout = recognizer.manifest().layout;
        labeller = new Labeller(recognizer);
        windower = new Windower(layout, sources, this::answer);
    }

    /** The number that {@link #push} knows a sensor by: its place among those that this stream was made for. */
    public int indexOf(String view, String sensor) {
        for (int i = 0; i < sources.size(); i++) {
            if (sources.get(i).view().equals(view) && sources.get(i).sensor().equals(sensor)) {
                return i;
            }
        }
        throw new IllegalArgumentException("This stream has no sensor " + sensor + " in the view " + view + ".");
    }

    /** One reading, as a {@code SensorEvent} has it. */
    public void push(int sensor, long timeNs, float x, float y, float z) {
        double timeUs = microseconds(timeNs);
        if (windower.add(sensor, timeUs, x, y, z)) {
            windower.advance(timeUs, timeUs);
        }
    }

    /** Many readings of one sensor, in any order, with x, y and z of each in turn. */
    public void push(int sensor, long[] timeNs, float[] xyz) {
        if (xyz.length != 3 * timeNs.length) {
            throw new IllegalArgumentException(
                    "Expected 3 values for each of " + timeNs.length + " times; got " + xyz.length + ".");
        }
        double earliestUs = Double.POSITIVE_INFINITY, latestUs = Double.NEGATIVE_INFINITY;
        for (int i = 0; i < timeNs.length; i++) {
            double timeUs = microseconds(timeNs[i]);
            if (windower.add(sensor, timeUs, xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2])) {
                earliestUs = Math.min(earliestUs, timeUs);
                latestUs = Math.max(latestUs, timeUs);
            }
        }
        if (earliestUs <= latestUs) {
            windower.advance(earliestUs, latestUs);
        }
    }

    private static double microseconds(long timeNs) {
        return (timeNs + (timeNs < 0 ? -500 : 500)) / 1000;
    }

    /** Answers the windows that were still waiting, and starts again as a new recording. */
    public void flush() {
        windower.flush();
        labeller.restart();
    }

    /** How many readings were not finite, were 1e6 or more in size, or came after their windows. */
    public long dropped() {
        return windower.dropped;
    }

    private void answer(long number, double startUs, float[] window, float[] present) {
        listener.accept(labeller.label(number, Math.round(startUs) * 1000, window, present));
    }
}
