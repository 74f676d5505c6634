package edge.mtmvis;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** From a label for each window to one {@link Event} for each event. export/README.md has the rule. */
final class EventFinder {
    record Rule(double leastS, double leastGapS) {}

    /** A manifest's {@code events}. With none, there are no rules. */
    record Settings(double lagS, Map<String, Rule> rules) {
        static Settings of(JSONObject manifest) throws JSONException {
            var rules = new LinkedHashMap<String, Rule>();
            if (manifest.isNull("events")) {
                return new Settings(0, rules);
            }
            JSONObject events = manifest.getJSONObject("events");
            JSONArray listed = events.getJSONArray("activities");
            for (int i = 0; i < listed.length(); i++) {
                JSONObject entry = listed.getJSONObject(i);
                var rule = new Rule(entry.getDouble("least_s"), entry.getDouble("least_gap_s"));
                rules.put(entry.getString("label"), rule);
            }
            return new Settings(events.getDouble("lag_s"), rules);
        }
    }

    /** Windows with one event's label, and only short breaks between them. */
    private static final class Candidate {
        long startNs, endNs, lastNumber;
        int windows;
        double confidences;
        boolean reported;
    }

    private static final double ROUNDING_S = 1e-6;

    private final Settings settings;
    private final double hopS;
    private final Consumer<Event> listener;
    private final Map<String, Candidate> candidates = new HashMap<>();
    private String lastLabel;
    private long lastNumber, reportedUntilNs = Long.MIN_VALUE;

    EventFinder(Settings settings, double hopS, Consumer<Event> listener) {
        this.settings = settings;
        this.hopS = hopS;
        this.listener = listener;
    }

    void add(long number, long windowEndNs, String label, double confidence) {
        if (number != lastNumber + 1) {
            flush();
        } else if (!label.equals(lastLabel)) {
            report();
        }
        lastLabel = label;
        lastNumber = number;
        Rule rule = settings.rules().get(label);
        if (rule == null) {
            return;
        }
        Candidate found = candidates.get(label);
        if (found == null || (number - found.lastNumber - 1) * hopS >= rule.leastGapS() - ROUNDING_S) {
            found = new Candidate();
            found.startNs = windowEndNs - Math.round((settings.lagS() + hopS / 2) * 1e9);
            candidates.put(label, found);
        }
        found.endNs = windowEndNs - Math.round((settings.lagS() - hopS / 2) * 1e9);
        found.lastNumber = number;
        found.windows++;
        found.confidences += confidence;
    }

    /** Reports the event that was still going on, and starts again as a new recording. */
    void flush() {
        report();
        candidates.clear();
        lastLabel = null;
        reportedUntilNs = Long.MIN_VALUE;
    }

    /** The last window's candidate, once, if it has held for long enough. */
    private void report() {
        Candidate found = candidates.get(lastLabel);
        if (found == null || found.reported) {
            return;
        }
        if (found.windows * hopS >= settings.rules().get(lastLabel).leastS() - ROUNDING_S) {
            long startNs = Math.max(found.startNs, reportedUntilNs);
            found.reported = true;
            reportedUntilNs = found.endNs;
            listener.accept(new Event(startNs, found.endNs, lastLabel, (float) (found.confidences / found.windows)));
        }
    }
}
