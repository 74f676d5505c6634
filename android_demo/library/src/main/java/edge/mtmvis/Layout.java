package edge.mtmvis;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;

/** What a model listens to: its streams, in the order of its input, and how they are cut into windows. */
public record Layout(List<Source> streams, double rateHz, int windowSamples, int hopSamples) {
    /** One three-axis sensor on one device. A longer silence than {@code maxGapS} is a gap. */
    public record Source(String view, String sensor, double maxGapS) {
        String name() {
            return view + "/" + sensor;
        }
    }

    public Layout {
        streams = List.copyOf(streams);
        boolean sized = !streams.isEmpty() && streams.size() <= 128 && windowSamples >= 8 && windowSamples <= 4096;
        if (!(sized && rateHz > 0 && hopSamples >= 1 && hopSamples <= windowSamples)) {
            throw new IllegalArgumentException("its streams, rate or window are out of range");
        }
    }

    public List<String> views() {
        var views = new LinkedHashSet<String>();
        streams.forEach(stream -> views.add(stream.view));
        return List.copyOf(views);
    }

    public List<String> sensors(String view) {
        var sensors = new ArrayList<String>();
        for (Source stream : streams) {
            if (stream.view.equals(view)) {
                sensors.add(stream.sensor);
            }
        }
        return sensors;
    }

    /** The stream's place in the model's input. */
    public int indexOf(String view, String sensor) {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).view.equals(view) && streams.get(i).sensor.equals(sensor)) {
                return i;
            }
        }
        throw new IllegalArgumentException("The model has no sensor " + sensor + " in the view " + view + ".");
    }

    double periodUs() {
        return 1e6 / rateHz;
    }

    double hopUs() {
        return hopSamples * periodUs();
    }

    /** From a window's first sample to its last. */
    double spanUs() {
        return (windowSamples - 1) * periodUs();
    }

    /** Whether both take the same windows. */
    boolean feedsLike(Layout other) {
        boolean alike = rateHz == other.rateHz
                && windowSamples == other.windowSamples
                && hopSamples == other.hopSamples
                && streams.size() == other.streams.size();
        for (int i = 0; alike && i < streams.size(); i++) {
            Source ours = streams.get(i), theirs = other.streams.get(i);
            alike = ours.view.equals(theirs.view) && ours.sensor.equals(theirs.sensor);
        }
        return alike;
    }

    /** [streams, 3, samples] from a formula, so that a bundle holds nobody's motion. */
    float[] selfCheckWindow() {
        var window = new float[streams.size() * 3 * windowSamples];
        for (int i = 0; i < window.length; i++) {
            int c = i / windowSamples, t = i % windowSamples;
            window[i] = (float) (Math.sin(0.3 * t + c) + 0.5 * Math.sin(0.07 * t * (c % 5 + 1)) + 3 * (c % 3));
        }
        return window;
    }
}
