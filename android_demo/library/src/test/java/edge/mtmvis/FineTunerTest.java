package edge.mtmvis;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import edge.mtmvis.testing.FineTuner;
import edge.mtmvis.testing.Project;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Test;

/** All the way against a real {@code edge-mtmvis serve --tls}. */
public class FineTunerTest {
    private static FineTuner server;

    @BeforeClass
    public static void start() throws IOException {
        server = new FineTuner(true);
        server.start();
    }

    @AfterClass
    public static void stop() throws InterruptedException {
        server.stop();
    }

    private static Stage stage(Recognizer recognizer, String label, String motion) throws Exception {
        return new Recording(RecordingTest.record(label, Project.motion(motion, 0, 40)))
                .stages(recognizer)
                .get(0);
    }

    private static Sync.Report finish(Sync sync) {
        var changes = new ArrayList<Change>();
        Bundle newest = null;
        for (int runs = 0; sync.unfinished() > 0; runs++) {
            assertTrue("The server is still busy.", runs < 10);
            Sync.Report report = sync.run(30);
            assertNull(report.problem());
            changes.addAll(report.changes());
            newest = report.bundle() == null ? newest : report.bundle();
        }
        return new Sync.Report(changes, newest, null);
    }

    @Test
    public void aNewActivityIsLearnedThoughTheServerWasDown() throws Exception {
        Pairing pairing = Pairing.fromLink(server.link("learner"));
        File folder = Project.scratch(), outboxes = Project.scratch();
        var sync = new Sync(pairing, folder, outboxes);
        assertNotNull(sync.pull());
        assertNull(sync.pull());
        try (var recognizer = Recognizer.load(folder)) {
            var found = new ArrayList<Prediction>();
            Stream live = recognizer.stream("phone", List.of("acc", "gyro"), found::add);
            StreamTest.push(live, Project.motion("brushing", 40, 60));
            assertFalse(recognizer.manifest().labels.contains("Zähne, putzen"));

            server.stop();
            try {
                sync.upload(stage(recognizer, "Zähne, putzen", "brushing"));
                assertTrue(sync.run(0).problem().getMessage().contains("cannot be reached"));
                assertEquals(1, sync.unfinished());
            } finally {
                server.start();
            }

            Sync.Report report = finish(new Sync(pairing, folder, outboxes)); // As after a restart.
            assertEquals("applied", report.changes().get(0).state());
            assertEquals(report.changes().get(0).version(), Bundle.read(folder).manifest.version);
            recognizer.switchTo(report.bundle());
            found.clear();
            StreamTest.push(live, Project.motion("brushing", 60, 80));
            assertEquals(16, found.size()); // The stream kept its readings.
            found.forEach(window -> assertEquals("Zähne, putzen", window.label()));
            StreamTest.replay(recognizer, Project.motion("jogging", 0, 10))
                    .forEach(w -> assertEquals("jogging", w.label()));
        }
    }

    @Test
    public void aRefusedStageCanBeForcedAndARejectedOneHoldsUpNoOther() throws Exception {
        File folder = Project.scratch();
        var sync = new Sync(Pairing.fromLink(server.link("muddler")), folder, Project.scratch());
        sync.pull();
        try (var recognizer = Recognizer.load(folder);
                var foreign = new Recognizer(Bundle.of(BundleTest.edited("03400b57", "ffffffff")), null, 1)) {
            sync.upload(stage(foreign, "walking", "walking"));
            sync.upload(stage(recognizer, "jogging", "jogging"));
            sync.upload(stage(recognizer, "sitting", "jogging"));
        }
        assertEquals(
                List.of("failed", "applied", "refused"),
                finish(sync).changes().stream().map(Change::state).toList());
        assertEquals(1, sync.refused());
        sync.force();
        assertNotNull(finish(sync).bundle());
        assertEquals(0, sync.refused());
    }

    @Test
    public void aStageThatAnOlderReleaseLeftWaitingIsLearned() throws Exception {
        Pairing pairing = Pairing.fromLink(server.link("upgrader"));
        File folder = Project.scratch(), outboxes = Project.scratch();
        var sync = new Sync(pairing, folder, outboxes);
        sync.pull();
        try (var recognizer = Recognizer.load(folder)) {
            byte[] second = stage(recognizer, "brushing", "brushing").encode();
            // Format 1 lacks bytes 30 to 33, which are the definition and the width.
            var first = ByteBuffer.allocate(second.length - 4).put(second, 0, 30);
            first.put(second, 34, second.length - 34).putShort(4, (short) 1);
            Disk.write(new File(outboxes, pairing.person() + "/1700000000000000-old.stage"), first.array());
        }
        assertTrue(finish(sync).bundle().manifest.labels.contains("brushing"));
    }

    @Test
    public void anotherCertificateOrTokenGetsNothing() throws Exception {
        Pairing right = Pairing.fromLink(server.link("stranger"));
        File folder = Project.scratch();
        for (String fingerprint : List.of("", "ab".repeat(32))) {
            var sync = new Sync(new Pairing(right.server(), right.token(), fingerprint), folder, folder);
            assertTrue(assertThrows(IOException.class, sync::pull).getMessage().contains("is not trusted"));
        }
        var sync = new Sync(
                new Pairing(right.server(), right.person() + "." + "x".repeat(43), right.fingerprint()),
                folder,
                folder);
        try (var recognizer = Recognizer.load(Project.BUNDLE)) {
            sync.upload(stage(recognizer, "walking", "walking"));
        }
        assertEquals(401, ((Client.Rejected) sync.run(0).problem()).status);
        assertEquals(1, sync.unfinished());
    }
}
