package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.sun.management.ThreadMXBean;
import edge.mtmvis.testing.Project;
import edge.mtmvis.testing.Project.Reading;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;

public class StreamTest {
    private static final List<String> PHONE = List.of("acc", "gyro");

    static void push(Stream stream, List<Reading> readings) {
        for (Reading r : readings) {
            stream.push(stream.indexOf(r.view(), r.sensor()), r.timeNs(), r.x(), r.y(), r.z());
        }
    }

    static List<Prediction> replay(Recognizer recognizer, List<Reading> readings) {
        var found = new ArrayList<Prediction>();
        Stream stream = recognizer.stream(found::add);
        push(stream, readings);
        stream.flush();
        return found;
    }

    @Test
    public void realAndUnsteadyRecordingsGivePythonsAnswers() throws Exception {
        File folder = Project.fixtures("answers");
        var cases = new JSONObject(Files.readString(new File(folder, "answers.json").toPath()));
        double worst = 0;
        int windows = 0;
        for (String name : cases.keySet()) {
            JSONArray expected = cases.getJSONObject(name).getJSONArray("windows");
            List<Reading> readings = Project.readings(new File(folder, name + ".csv"));
            try (var recognizer =
                    Recognizer.load(new File(folder, cases.getJSONObject(name).getString("bundle")))) {
                List<Prediction> found = replay(recognizer, readings);
                assertEquals(name, expected.length(), found.size());
                for (int w = 0; w < found.size(); w++, windows++) {
                    JSONObject python = expected.getJSONObject(w);
                    Prediction java = found.get(w);
                    assertEquals(
                            name,
                            python.getDouble("start_s"),
                            (java.startNs() - readings.get(0).timeNs()) / 1e9,
                            1e-5);
                    assertEquals(name, python.getString("label"), java.label());
                    assertEquals(name, python.getString("best"), java.best());
                    assertEquals(name, python.getDouble("confidence"), java.confidence(), 1e-4);
                    float[] probabilities = Json.floats(python.getJSONArray("probabilities"));
                    for (int i = 0; i < probabilities.length; i++) {
                        worst = Math.max(worst, Math.abs(probabilities[i] - java.probabilities()[i]));
                    }
                }
            }
        }
        System.out.println(windows + " windows have Python's labels, with probabilities within " + (float) worst);
        assertTrue(windows > 500 && worst <= 1e-4);
    }

    @Test
    public void repeatedShuffledAndInvalidReadingsChangeNothing() throws Exception {
        List<Reading> clean = Project.motion("walking", 0, 20), messy = new ArrayList<>();
        var random = new Random(0);
        for (Reading r : clean) {
            messy.add(r);
            float x = random.nextBoolean() ? r.x() + 1 : random.nextBoolean() ? Float.NaN : -1e6f;
            messy.add(new Reading(r.view(), r.sensor(), r.timeNs(), x, r.y(), r.z()));
        }
        for (int i = 0; i < messy.size(); i += 40) {
            Collections.shuffle(messy.subList(i, i + 40), random);
        }
        try (var recognizer = Recognizer.load(BUNDLE)) {
            List<Prediction> expected = replay(recognizer, clean), found = replay(recognizer, messy);
            assertEquals(expected.size(), found.size());
            for (int w = 0; w < found.size(); w++) {
                assertArrayEquals(expected.get(w).probabilities(), found.get(w).probabilities(), 0);
            }
        }
    }

    @Test
    public void aSilentViewIsWaitedForOnlyIfItWasNamed() throws Exception {
        try (var recognizer = Recognizer.load(BUNDLE)) {
            List<Prediction> all = new ArrayList<>(), phone = new ArrayList<>();
            push(recognizer.stream(all::add), Project.motion("jogging", 0, 6));
            push(recognizer.stream("phone", PHONE, phone::add), Project.motion("jogging", 0, 6));
            assertEquals(List.of(2, 3), List.of(all.size(), phone.size()));
            assertArrayEquals(new float[] {1, 1, 0}, all.get(0).present(), 0);
            assertEquals("jogging", phone.get(2).label());
            assertThrows(IllegalArgumentException.class, () -> recognizer.stream("phone", List.of("mag"), all::add));
        }
    }

    @Test(timeout = 60_000)
    public void aClockThatLeapsOrGoesBack() throws Exception {
        List<Reading> walking = Project.motion("walking", 0, 6), later = new ArrayList<>();
        walking.forEach(
                r -> later.add(new Reading(r.view(), r.sensor(), r.timeNs() + (1L << 62), r.x(), r.y(), r.z())));
        try (var recognizer = Recognizer.load(BUNDLE)) {
            var found = new ArrayList<Prediction>();
            Stream stream = recognizer.stream("phone", PHONE, found::add);
            push(stream, walking);
            push(stream, later);
            assertTrue(found.get(found.size() - 1).startNs() > 1L << 62);
            found.clear();
            push(stream, walking);
            push(stream, walking.subList(0, 5));
            assertEquals(List.of(3, 5L), List.of(found.size(), stream.dropped()));
            assertEquals(walking.get(0).timeNs(), found.get(0).startNs());
        }
    }

    @Test
    public void afterTheFirstBatchTheAnswersAreThoseOfSteadyReadings() throws Exception {
        List<Reading> steady = Project.motion("walking", 0, 40), batched = new ArrayList<>(steady);
        long firstNs = steady.get(0).timeNs(), batchNs = 10_000_000_000L;
        batched.sort(Comparator.comparingLong((Reading r) -> (r.timeNs() - firstNs) / batchNs)
                .thenComparing(Reading::sensor));
        try (var recognizer = Recognizer.load(BUNDLE)) {
            List<Prediction> expected = replay(recognizer, steady), found = replay(recognizer, batched);
            assertEquals(expected.size(), found.size());
            for (int w = 8; w < found.size(); w++) {
                assertArrayEquals(expected.get(w).probabilities(), found.get(w).probabilities(), 1e-6f);
                assertEquals(expected.get(w).label(), found.get(w).label());
            }
        }
    }

    @Test
    public void aStreamNamesAWrongUnitAndThenGoesOn() throws Exception {
        List<Reading> jogging = Project.motion("jogging", 0, 6), degrees = new ArrayList<>();
        for (Reading r : jogging) {
            float by = r.sensor().equals("gyro") ? 57.3f : 1;
            degrees.add(new Reading(r.view(), r.sensor(), r.timeNs(), by * r.x(), by * r.y(), by * r.z()));
        }
        try (var recognizer = Recognizer.load(BUNDLE)) {
            var found = new ArrayList<Prediction>();
            Stream stream = recognizer.stream("phone", PHONE, found::add);
            var refusal = assertThrows(ReadingsException.class, () -> push(stream, degrees));
            assertTrue(refusal.getMessage().contains("deg/s"));
            push(stream, jogging);
            assertEquals(3, found.size());
        }
    }

    @Test
    public void aReadingAllocatesNothing() throws Exception {
        var memory = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (var recognizer = Recognizer.load(BUNDLE);
                var writer = new Recording.Writer(new File(Project.scratch(), "r"), "still", "phone", PHONE)) {
            int[] windows = {0};
            Stream stream = recognizer.stream("phone", PHONE, prediction -> windows[0]++);
            long bytes = 0;
            for (int i = 0; i < 8000; i++) {
                long answered = windows[0], before = memory.getCurrentThreadAllocatedBytes();
                stream.push(i % 2, i * 5_000_000L, 0, 0, 9.8f);
                writer.add(i % 2, i * 5_000_000L, 0, 0, 9.8f);
                long used = memory.getCurrentThreadAllocatedBytes() - before;
                bytes += answered > 2 && answered == windows[0] ? used : 0;
            }
            assertEquals(30, windows[0]);
            assertTrue(bytes + " bytes", bytes < 4000); // Under a byte a reading: the JVM's own compiler takes a few.
        }
    }
}
