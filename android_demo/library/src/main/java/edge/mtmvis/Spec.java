package edge.mtmvis;

import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** What a model says about itself: the manifest's {@code spec}. export/README.md defines it. */
final class Spec {
    static final String WINDOWS = "windows", PRESENT = "present", UNKNOWN = "unknown", DESCRIPTORS = "descriptors";
    /** The descriptors of a manifest with no specification. */
    private static final int FIRST_DEFINITION = 1;

    private static final long[] FIRST_SHAPE = {4, 16};

    /** Each port's shape, without the batch. */
    final Map<String, long[]> inputs = new TreeMap<>(), outputs = new TreeMap<>();
    /** For each input that is a state, the output of the window before that it takes. */
    final Map<String, String> state = new TreeMap<>();
    /** The outputs that hold the heads' probabilities. The second is null if there are no routines. */
    final String activityHead, routineHead;
    /** The descriptors' definition, and how many of them one stream has. Both are 0 if the graph has none. */
    final int definition, width;
    /** Whether the fine-tuner serves this kind of model. */
    final boolean served;

    Spec(JSONObject spec) throws JSONException {
        readPorts(spec.getJSONObject("inputs"), inputs);
        readPorts(spec.getJSONObject("outputs"), outputs);
        JSONObject carried = spec.getJSONObject("state");
        for (Iterator<String> names = carried.keys(); names.hasNext(); ) {
            String input = names.next();
            state.put(input, carried.getString(input));
        }
        activityHead = spec.getJSONObject("heads").getString("activity");
        routineHead = Json.text(spec.getJSONObject("heads"), "routine");
        JSONObject descriptors = spec.optJSONObject("descriptors");
        definition = descriptors == null ? 0 : descriptors.getInt("definition");
        width = descriptors == null ? 0 : size(shape(descriptors.getJSONArray("shape")));
        served = Json.texts(spec.getJSONArray("abilities")).contains("serve");
    }

    /** Version 1: what a manifest with no specification means. */
    Spec(JSONObject manifest, Layout layout, List<String> labels, List<String> routines) throws JSONException {
        int streams = layout.streams().size();
        activityHead = "probabilities";
        inputs.put(WINDOWS, new long[] {streams, 3, layout.windowSamples()});
        inputs.put(PRESENT, new long[] {streams});
        outputs.put(activityHead, new long[] {labels.size()});
        outputs.put(UNKNOWN, new long[] {1});

        boolean described = !manifest.isNull("descriptor_id");
        definition = described ? FIRST_DEFINITION : 0;
        width = described ? size(FIRST_SHAPE) : 0;
        if (described) {
            outputs.put(DESCRIPTORS, new long[] {streams, FIRST_SHAPE[0], FIRST_SHAPE[1]});
        }

        routineHead = routines.isEmpty() ? null : "routine";
        if (routineHead != null) {
            long[] stateShape = {manifest.getInt("state_size")};
            inputs.put("state", stateShape);
            outputs.put("next_state", stateShape);
            outputs.put(routineHead, new long[] {routines.size()});
            state.put("state", "next_state");
        }
        served = manifest.getString("network").equals("compact"); // The one such network before version 2.
    }

    private static void readPorts(JSONObject listed, Map<String, long[]> ports) throws JSONException {
        for (Iterator<String> names = listed.keys(); names.hasNext(); ) {
            String name = names.next();
            ports.put(name, shape(listed.getJSONArray(name)));
        }
    }

    private static long[] shape(JSONArray extents) throws JSONException {
        var shape = new long[extents.length()];
        for (int i = 0; i < shape.length; i++) {
            shape[i] = extents.getInt(i);
        }
        return shape;
    }

    /** How many values a shape holds. */
    static int size(long[] shape) {
        long size = 1;
        for (long extent : shape) {
            size *= extent;
            if (size < 1 || size > Disk.MAX_BYTES / Float.BYTES) {
                throw new IllegalArgumentException("a shape in its specification is out of range");
            }
        }
        return (int) size;
    }

    /** Checks that the ports that a host uses are there, in the sizes that the rest of the manifest implies. */
    void check(Layout layout, List<String> labels, List<String> routines) {
        int streams = layout.streams().size();
        expect(inputs, WINDOWS, streams * 3L * layout.windowSamples());
        expect(inputs, PRESENT, streams);
        expect(outputs, activityHead, labels.size());
        expect(outputs, UNKNOWN, 1);
        if (routineHead != null) {
            expect(outputs, routineHead, routines.size());
        }
        if (width > 0) {
            expect(outputs, DESCRIPTORS, (long) streams * width);
        }
        state.forEach((input, output) -> expect(outputs, output, sizeOf(inputs, input)));
    }

    private static void expect(Map<String, long[]> ports, String name, long size) {
        if (sizeOf(ports, name) != size) {
            throw new IllegalArgumentException("its port " + name + " should have " + size + " values");
        }
    }

    private static int sizeOf(Map<String, long[]> ports, String name) {
        if (!ports.containsKey(name)) {
            throw new IllegalArgumentException("its specification has no port " + name);
        }
        return size(ports.get(name));
    }
}
