package edge.mtmvis;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A bundle, checked and ready to run. Threads may share one; each needs its own {@link Stream}. */
public final class Recognizer implements AutoCloseable {
    private final Format wanted;
    private final int threads;
    private Classifier classifier;
    private boolean closed;

    /** On {@code engine} or, if that is null, on the fastest one that passes the bundle's self-check. */
    public Recognizer(Bundle bundle, Format engine, int threads) throws BundleException {
        if (threads < 1) {
            throw new IllegalArgumentException("threads must be at least 1, not " + threads + ".");
        }
        wanted = engine;
        this.threads = threads;
        classifier = Classifier.open(bundle, engine, threads);
    }

    public static Recognizer load(File folder) throws IOException {
        return new Recognizer(Bundle.read(folder), null, 1);
    }

    public synchronized Manifest manifest() {
        return classifier.manifest;
    }

    public synchronized Format engine() {
        return classifier.format;
    }

    /** Whether {@link #switchTo} takes that bundle: it has the same streams, rate and window. */
    public boolean fits(Bundle bundle) {
        return manifest().layout.feedsLike(bundle.manifest.layout);
    }

    /** Checks the bundle, and goes on with it. Running streams keep their readings. */
    public void switchTo(Bundle bundle) throws BundleException {
        if (!fits(bundle)) {
            throw new BundleException("The bundle has other streams, another rate or another window. Load it afresh.");
        }
        Classifier next = Classifier.open(bundle, wanted, threads);
        synchronized (this) {
            (closed ? next : classifier).close();
            classifier = next;
        }
    }

    /** A stream for all of the model's views, which must be on one clock. */
    public Stream stream(Consumer<Prediction> listener) {
        return stream(listener, event -> {});
    }

    /** {@code onEvent} gets each of the model's events once, as soon as it is over. */
    public Stream stream(Consumer<Prediction> listener, Consumer<Event> onEvent) {
        return new Stream(this, manifest().layout.streams(), listener, onEvent);
    }

    /** A stream for the sensors that one device has, so that it waits for no others. */
    public Stream stream(String view, List<String> sensors, Consumer<Prediction> listener) {
        return stream(view, sensors, listener, event -> {});
    }

    /** The same, with a listener for events. */
    public Stream stream(String view, List<String> sensors, Consumer<Prediction> listener, Consumer<Event> onEvent) {
        Layout layout = manifest().layout;
        var sources = new ArrayList<Layout.Source>();
        for (String sensor : sensors) {
            sources.add(layout.streams().get(layout.indexOf(view, sensor)));
        }
        return new Stream(this, sources, listener, onEvent);
    }

    /** Hold this object's lock while using it. */
    Classifier classifier() {
        if (closed) {
            throw new IllegalStateException("The recognizer is closed.");
        }
        return classifier;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            classifier.close();
        }
    }
}
