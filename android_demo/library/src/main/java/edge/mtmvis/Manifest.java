package edge.mtmvis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** A bundle's manifest.json, checked. export/README.md defines it. */
public final class Manifest {
    private static final int FORMAT_VERSION = 3;

    public final String checksum, network, precision;
    /** Null for the general model. */
    public final String subject;
    /** The fine-tuner's count, or null if {@code export} wrote the bundle. */
    public final Integer version;
    /** Null if the graph has no descriptors. */
    public final String descriptorId;

    public final List<String> labels;
    /** Empty unless the model follows routines. */
    public final List<String> routines;

    /** The labels that are events, such as gestures. A stream reports each as an {@link Event}. */
    public final List<String> events;

    /** A mark for each activity that the model has forgotten. {@link Forgotten} reads them. */
    public final List<String> forgotten;

    public final Layout layout;
    final Spec spec;
    final Filter.Settings filter;
    final EventFinder.Settings eventSettings;
    final double tolerance;
    final Map<Format, String> sha256 = new EnumMap<>(Format.class);
    final float[] checkProbabilities, checkUnknown, checkRoutine;

    private Manifest(JSONObject json) throws JSONException {
        checksum = json.getString("checksum");
        network = json.getString("network");
        precision = json.getString("precision");
        subject = Json.text(json, "subject");
        version = Json.integer(json, "version");
        descriptorId = Json.text(json, "descriptor_id");
        labels = Json.texts(json.getJSONArray("labels"));
        routines = json.isNull("routines") ? List.of() : Json.texts(json.getJSONArray("routines"));
        forgotten = json.isNull("forgotten") ? List.of() : Json.texts(json.getJSONArray("forgotten"));
        filter = Filter.Settings.of(json);
        eventSettings = EventFinder.Settings.of(json);
        events = List.copyOf(eventSettings.rules().keySet());
        var streams = new ArrayList<Layout.Source>();
        JSONArray listed = json.getJSONArray("streams");
        for (int i = 0; i < listed.length(); i++) {
            JSONObject s = listed.getJSONObject(i);
            streams.add(new Layout.Source(s.getString("view"), s.getString("sensor"), s.getDouble("max_gap_s")));
        }
        layout = new Layout(
                streams, json.getDouble("rate_hz"), json.getInt("window_samples"), json.getInt("hop_samples"));
        spec = json.isNull("spec") ? new Spec(json, layout, labels, routines) : new Spec(json.getJSONObject("spec"));
        spec.check(layout, labels, routines);
        for (Format format : Format.values()) {
            JSONObject file = json.getJSONObject("files").optJSONObject(format.toString());
            if (file != null) {
                sha256.put(format, file.getString("sha256"));
            }
        }
        JSONObject check = json.getJSONObject("self_check");
        tolerance = check.getDouble("tolerance");
        checkProbabilities = Json.floats(check.getJSONArray("probabilities"));
        checkUnknown = new float[] {(float) check.getDouble("unknown")};
        checkRoutine = routines.isEmpty() ? new float[0] : Json.floats(check.getJSONArray("routine"));
        if (labels.isEmpty() || checkProbabilities.length != labels.size() || checkRoutine.length != routines.size()) {
            throw new JSONException("its self-check does not fit its labels");
        }
    }

    static Manifest decode(byte[] text, String name) throws BundleException {
        try {
            JSONObject json = Json.parse(text);
            int version = json.getInt("format_version");
            if (version > FORMAT_VERSION) {
                throw new BundleException(name + " has format version " + version + ", and this app reads up to "
                        + FORMAT_VERSION + ". Upgrade the app.");
            }
            String checksum = json.getString("checksum");
            // Latin-1 maps bytes to characters one to one.
            String unsigned = new String(text, ISO_8859_1).replace(checksum, "0".repeat(64));
            if (!Disk.sha256(unsigned.replaceAll("[ \t\r\n]", "").getBytes(ISO_8859_1))
                    .equals(checksum)) {
                throw new BundleException(name + " is damaged or was edited: its checksum does not match.");
            }
            return new Manifest(json);
        } catch (JSONException problem) { // It is checked on Android alone, so it cannot share a catch.
            throw new BundleException(name + " is damaged: " + problem.getMessage());
        } catch (IllegalArgumentException problem) {
            throw new BundleException(name + " is damaged: " + problem.getMessage());
        }
    }

    /** Whether the fine-tuner takes stages for this model. */
    public boolean canUpload() {
        return spec.served && spec.width > 0 && descriptorId != null;
    }
}
