package edge.mtmvis;

import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * One recording's windows to predictions, in order of time.
 *
 * <p>It carries the filter's belief and the graph's state from one window to the next. Both start afresh after a
 * skipped window, and when the recognizer has switched to another bundle.
 */
final class Labeller {
    private final Recognizer recognizer;
    private final Consumer<Event> onEvent;
    private EventFinder events;
    private Manifest manifest;
    private Filter filter;
    private Map<String, float[]> state = Map.of();

    Labeller(Recognizer recognizer, Consumer<Event> onEvent) {
        this.recognizer = recognizer;
        this.onEvent = onEvent;
    }

    /** The next window begins another recording. */
    void restart() {
        manifest = null;
        if (events != null) {
            events.flush();
        }
    }

    /** {@code window} is [streams, 3, samples]. Neither array is kept. */
    Prediction label(long number, long startNs, float[] window, float[] present) {
        Classifier.Outputs outputs;
        Manifest before = manifest;
        synchronized (recognizer) {
            Classifier classifier = recognizer.classifier();
            if (classifier.manifest != manifest) {
                manifest = classifier.manifest;
                filter = new Filter(manifest.labels, manifest.filter);
            }
            outputs = classifier.run(window, present, filter.follows(number) ? state : Map.of());
        }
        state = outputs.nextState();
        Filter.Answer answer = filter.step(number, outputs.probabilities(), outputs.unknown());
        Layout layout = manifest.layout;
        if (manifest != before) {
            if (events != null) {
                events.flush();
            }
            events = new EventFinder(manifest.eventSettings, layout.hopSamples() / layout.rateHz(), onEvent);
        }
        long endNs = startNs + Math.round(layout.windowSamples() * 1e9 / layout.rateHz());
        events.add(number, endNs, answer.label(), answer.confidence());
        return new Prediction(
                startNs,
                endNs,
                answer.label(),
                (float) answer.confidence(),
                likeliest(manifest.labels, outputs.probabilities()),
                outputs.routine() == null ? null : likeliest(manifest.routines, outputs.routine()),
                outputs.probabilities(),
                outputs.unknown(),
                manifest,
                present.clone(),
                outputs.descriptors());
    }

    /** The first wins a tie. */
    static String likeliest(List<String> names, float[] probabilities) {
        int top = 0;
        for (int i = 1; i < probabilities.length; i++) {
            top = probabilities[i] > probabilities[top] ? i : top;
        }
        return names.get(top);
    }
}
