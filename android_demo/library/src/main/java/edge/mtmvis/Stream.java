package edge.mtmvis;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * Live readings to predictions, in constant memory and with no allocation for a reading.
 *
 * <p>A window is answered, on the thread that pushes, once every sensor has reached its end. One that is still
 * behind 2 s later counts as absent from it, unless it has shown that it delivers in batches. Values are in Android's
 * units, and times are on one clock. If they are not, {@code push} throws {@link ReadingsException} and starts a new
 * recording.
 */
public final class Stream {
    private final List<Layout.Source> sources;
    private final Consumer<Prediction> listener;
    private final Windower windower;
    private final Labeller labeller;

    Stream(Recognizer recognizer, List<Layout.Source> sources, Consumer<Prediction> listener, Consumer<Event> onEvent) {
        this.sources = sources;
        this.listener = listener;
        Layout layout = recognizer.manifest().layout;
        labeller = new Labeller(recognizer, onEvent);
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
        try {
            windower.push(sensor, microseconds(timeNs), x, y, z);
        } catch (ReadingsException refusal) {
            startAfresh();
            throw refusal;
        }
    }

    /** Many readings of one sensor, in any order, with x, y and z of each in turn. */
    public void push(int sensor, long[] timeNs, float[] xyz) {
        if (xyz.length != 3 * timeNs.length) {
            throw new IllegalArgumentException(
                    "Expected 3 values for each of " + timeNs.length + " times; got " + xyz.length + ".");
        }
        var timeUs = new double[timeNs.length];
        Arrays.setAll(timeUs, i -> microseconds(timeNs[i]));
        try {
            windower.push(sensor, timeUs, xyz);
        } catch (ReadingsException refusal) {
            startAfresh();
            throw refusal;
        }
    }

    private void startAfresh() {
        windower.startAfresh();
        labeller.restart();
    }

    private static double microseconds(long timeNs) {
        return (timeNs + (timeNs < 0 ? -500 : 500)) / 1000;
    }

    /** Answers the windows that were still waiting, and starts again as a new recording. */
    public void flush() {
        windower.flush();
        labeller.restart();
    }

    /** How many readings were not finite, were 1e6 or more in size, came after their windows, or had a wild time. */
    public long dropped() {
        return windower.dropped();
    }

    private void answer(long number, double startUs, float[] window, float[] present) {
        listener.accept(labeller.label(number, Math.round(startUs) * 1000, window, present));
    }
}
