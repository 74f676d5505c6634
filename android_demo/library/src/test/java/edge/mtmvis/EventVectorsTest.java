package edge.mtmvis;

import static edge.mtmvis.testing.Project.VECTORS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;

/** export/vectors/events.json. */
public class EventVectorsTest {
    private static final long ORIGIN_NS = -5_000_000_000L;

    @Test
    public void labelsGiveEvents() throws IOException {
        var cases = new JSONArray(Files.readString(new File(VECTORS, "events.json").toPath()));
        assertFalse(cases.isEmpty());
        cases.forEach(given -> check((JSONObject) given));
    }

    private static void check(JSONObject given) {
        double hopS = given.getInt("hop_samples") / given.getDouble("rate_hz");
        double windowS = given.getInt("window_samples") / given.getDouble("rate_hz");
        var events = new ArrayList<Event>();
        var reportedAt = new ArrayList<Integer>();
        var finder = new EventFinder(EventFinder.Settings.of(given), hopS, events::add);
        JSONArray numbers = given.getJSONArray("numbers"), expected = given.getJSONArray("found");
        for (int at = 0; at < numbers.length(); at++) {
            long endNs = ORIGIN_NS + Math.round((numbers.getLong(at) * hopS + windowS) * 1e9);
            String label = given.getJSONArray("label").getString(at);
            double confidence = given.getJSONArray("confidence").getDouble(at);
            finder.add(numbers.getLong(at), endNs, label, confidence);
            if (reportedAt.size() < events.size()) {
                reportedAt.add(at);
            }
        }
        finder.flush();
        reportedAt.add(null);

        String name = given.getString("name");
        assertEquals(name, expected.length(), events.size());
        for (int i = 0; i < events.size(); i++) {
            JSONObject wanted = expected.getJSONObject(i);
            Event event = events.get(i);
            assertEquals(name, Json.integer(wanted, "at"), reportedAt.get(i));
            assertEquals(name, wanted.getString("label"), event.label());
            assertEquals(name, wanted.getDouble("start_s"), (event.startNs() - ORIGIN_NS) / 1e9, 1e-6);
            assertEquals(name, wanted.getDouble("end_s"), (event.endNs() - ORIGIN_NS) / 1e9, 1e-6);
            assertEquals(name, wanted.getDouble("confidence"), event.confidence(), 1e-5);
        }
    }
}
