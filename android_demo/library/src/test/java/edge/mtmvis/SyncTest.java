package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.sun.net.httpserver.HttpServer;
import edge.mtmvis.testing.Project;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

/** What the real server never does, from one that answers as the test says. */
public class SyncTest {
    private static final String TOKEN = "0123456789abcdef." + "t".repeat(43);

    private final List<String> requests = new CopyOnWriteArrayList<>();
    private volatile int stageStatus = 202;
    private volatile byte[] download,
            change = "{\"id\": \"a\", \"state\": \"applied\", \"version\": 7}".getBytes(UTF_8);
    private HttpServer server;
    private File folder, outboxes;
    private Pairing pairing;
    private Sync sync;

    @Before
    public void start() throws Exception {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath();
            requests.add(path);
            exchange.getRequestBody().readAllBytes();
            exchange.getResponseHeaders().add("Location", "/elsewhere");
            exchange.sendResponseHeaders(path.contains("stages") ? stageStatus : 200, 0);
            exchange.getResponseBody().write(path.endsWith("bundle") ? download : change);
            exchange.close();
        });
        server.start();
        folder = Project.scratch();
        outboxes = Project.scratch();
        Bundle.read(BUNDLE).write(folder);
        pairing = new Pairing("http://127.0.0.1:" + server.getAddress().getPort(), TOKEN, "");
        sync = new Sync(pairing, folder, outboxes);
        upload();
    }

    private void upload() throws IOException {
        upload("walking");
    }

    private void upload(String label) throws IOException {
        var stage = new Stage(Bundle.read(BUNDLE).manifest);
        stage.add(label, new float[] {1, 0, 0}, new float[3 * 64]);
        sync.upload(stage);
    }

    @After
    public void stop() {
        server.stop(0);
    }

    private static byte[] zip(Map<String, byte[]> files) throws IOException {
        var content = new ByteArrayOutputStream();
        try (var zip = new ZipOutputStream(content)) {
            for (var file : files.entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue());
            }
        }
        return content.toByteArray();
    }

    private static byte[] version7() throws IOException {
        return zip(BundleTest.edited("\"subject\": null", "\"version\": 7"));
    }

    @Test
    public void aDamagedDownloadLeavesTheOldBundleAndIsFetchedAgain() throws IOException {
        byte[] good = version7(), flipped = good.clone();
        flipped[good.length / 2] ^= 1;
        for (byte[] damaged : List.of(
                flipped,
                Arrays.copyOf(good, good.length / 2),
                "<html>Sign in to this network</html>".getBytes(UTF_8),
                zip(Map.of("model.onnx", new byte[65 << 20])),
                zip(BundleTest.edited("\"unknown\": 2", "\"unknown\": 3")))) {
            download = damaged;
            assertTrue(sync.run(0).problem() instanceof BundleException);
            assertEquals(Bundle.read(BUNDLE).manifest.checksum, Bundle.read(folder).manifest.checksum);
            assertEquals(1, sync.unfinished());
        }
        download = good;
        assertNull(sync.run(0).problem());
        assertEquals(List.of(7, 0), List.of(Bundle.read(folder).manifest.version, sync.unfinished()));
        assertEquals(
                1, requests.stream().filter(path -> path.contains("stages")).count());
    }

    @Test
    public void stagesWaitInOrderUnlessTheFineTunerItselfTakesOrRejectsThem() throws IOException {
        upload();
        for (int status : new int[] {200, 307, 404, 408, 422, 429, 503}) {
            stageStatus = status;
            change = (status == 408 || status >= 429 ? "{\"detail\": \"later\"}" : "<html>").getBytes(UTF_8);
            assertFalse(sync.run(0).problem() instanceof Client.Rejected);
        }
        List<File> waiting = Disk.list(new File(outboxes, pairing.person()), ".stage");
        assertEquals(2, waiting.size());
        requests.forEach(path -> assertEquals("/v1/stages/" + waiting.get(0).getName(), path + ".stage"));
    }

    @Test
    public void aNewPairingGetsNeitherTheOldStagesNorTheOldDownload() throws IOException {
        download = version7();
        sync.cancel();
        assertThrows(IOException.class, sync::pull);
        assertNull(Bundle.read(folder).manifest.version);
        assertEquals(
                0,
                new Sync(new Pairing(pairing.server(), "f" + TOKEN.substring(1), ""), folder, outboxes).unfinished());
    }

    @Test
    public void whatAKillLeftGoesEvenWithNoNetwork() throws IOException {
        server.stop(0);
        File outbox = new File(outboxes, pairing.person()), model = new File(folder, "model.onnx");
        String sha256 = Bundle.read(folder).manifest.sha256.get(Format.ONNX);
        Disk.rename(model, new File(folder, "." + sha256.substring(0, 32) + ".staged"));
        for (File left : List.of(model, new File(folder, ".writing-.ab.staged"), new File(outbox, ".writing-1"))) {
            Files.writeString(left.toPath(), "from before");
        }
        sync.run(0);
        assertThrows(IOException.class, sync::pull);
        assertEquals(Set.of("manifest.json", "model.onnx", "model.tflite", FolderLock.FILE), Set.of(folder.list()));
        assertEquals(sha256, Disk.sha256(Disk.read(model)));
        assertEquals(2, outbox.list().length); // The lock, and the stage that waits.
    }

    @Test
    public void aForgottenActivityLeavesTheStagesThatWereSetAside() throws IOException {
        upload("Kapı STRAẞE Σ");
        change = "{\"id\": \"a\", \"state\": \"refused\"}".getBytes(UTF_8);
        download = version7();
        sync.run(0);
        assertEquals(2, sync.refused());

        var marks = new ArrayList<String>(); // The model has walking, so that was taught again.
        for (String marked : List.of("0:walking", "1:kapı strasse σ")) {
            marks.add('"' + Disk.sha256(marked.getBytes(UTF_8)).substring(0, 16) + '"');
        }
        download = zip(BundleTest.edited("\"subject\": null", "\"forgotten\": " + marks));
        sync.pull();
        List<File> left = Disk.list(new File(outboxes, pairing.person()), ".refused");
        assertEquals(1, left.size());
        assertEquals(List.of("walking"), Stage.labelsIn(Disk.read(left.get(0))));
    }

    @Test
    public void aMoveGoesAfterTheWaitingStagesAndOutlivesTheProcess() throws IOException {
        download = version7();
        change = "{\"id\": \"m\", \"kind\": \"move\", \"state\": \"queued\"}".getBytes(UTF_8);
        assertEquals(List.of(), sync.move(false, 0).changes());
        assertTrue(requests.get(0).contains("stages") && requests.get(1).equals("/v1/person/move"));

        change = "{\"id\": \"m\", \"kind\": \"move\", \"state\": \"refused\"}".getBytes(UTF_8);
        Sync later = new Sync(pairing, folder, outboxes);
        assertTrue(later.run(0).changes().get(1).isMove());
        assertEquals(List.of(0, 0), List.of(later.unfinished(), later.refused()));
    }

    @Test
    public void aTokenGoesInPlainTextToLoopbackOnly() {
        for (String good : List.of("http://localhost:1/", "http://[::1]:1", "https://example.org/tuner")) {
            assertFalse(new Pairing(good, TOKEN, "").toString().contains(TOKEN));
        }
        for (String bad : List.of(
                "http://example.org", "http://127.0.0.1.example.org", "http://127.0.0.1@example.org", "ftp://a", "")) {
            assertThrows(bad, IllegalArgumentException.class, () -> new Pairing(bad, TOKEN, ""));
        }
        for (String bad :
                List.of("hello", "mtmvis://pair?server=%", "mtmvis://pair?server=https://example.org&token=short")) {
            assertThrows(bad, IllegalArgumentException.class, () -> Pairing.fromLink(bad));
        }
    }
}
