package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static edge.mtmvis.testing.Project.VECTORS;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** The cases of export/vectors/live.json. */
@RunWith(Parameterized.class)
public class LiveVectorsTest {
    private static final Map<String, String> WORDS = Map.of(
            "clocks differ", "ahead of",
            "rounded times", "share their time",
            "too far apart", "s apart",
            "too close", "lie within",
            "acc unit", "typical magnitude",
            "gyro unit", "too fast");

    private final JSONObject given;
    private final Layout layout;
    /** -1 at the end of the recording. */
    private int push;

    private int answered;

    public LiveVectorsTest(String name, JSONObject given) throws IOException {
        this.given = given;
        layout = Bundle.read(BUNDLE).manifest.layout;
    }

    @Parameterized.Parameters(name = "{0}")
    public static List<Object[]> cases() throws IOException {
        var cases = new ArrayList<Object[]>();
        for (Object each : new JSONArray(Files.readString(new File(VECTORS, "live.json").toPath()))) {
            cases.add(new Object[] {((JSONObject) each).getString("name"), each});
        }
        return cases;
    }

    static double[] doubles(JSONArray numbers) {
        var found = new double[numbers.length()];
        Arrays.setAll(found, numbers::getDouble);
        return found;
    }

    private void compare(long number, double startUs, float[] window, float[] present) {
        JSONObject expected = given.getJSONArray("windows").getJSONObject(answered++);
        assertEquals(expected.optInt("push", -1), push);
        assertEquals(expected.getLong("start_us"), Math.round(startUs));
        assertArrayEquals(Json.floats(expected.getJSONArray("present")), present, 0);
        var means = new float[3 * present.length];
        for (int i = 0; i < window.length; i++) {
            means[i / layout.windowSamples()] += window[i] / layout.windowSamples();
        }
        assertArrayEquals(VectorsTest.flat(expected.getJSONArray("means")), means, 1e-4f);
    }

    @Test
    public void pushesGiveWindowsOrARefusal() {
        List<Object> places = given.getJSONArray("streams").toList();
        var sources = places.stream().map(place -> layout.streams().get((int) place)).toList();
        var windower = new Windower(layout, sources, this::compare);
        try {
            for (Object each : given.getJSONArray("pushes")) {
                var parts = (JSONArray) each;
                float[] xyz = VectorsTest.flat(parts.getJSONArray(2));
                windower.push(places.indexOf(parts.getInt(0)), doubles(parts.getJSONArray(1)), xyz);
                push++;
            }
            push = -1;
            windower.flush();
            assertTrue("It should have been refused", given.isNull("refusal"));
        } catch (ReadingsException refusal) {
            String words = WORDS.getOrDefault(given.optString("refusal"), "no refusal");
            assertTrue(refusal.getMessage(), refusal.getMessage().contains(words));
        }
        assertEquals(given.getJSONArray("windows").length(), answered);
    }
}
