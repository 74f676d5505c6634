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
import java.util.Arrays;
import java.util.List;
import java.util.Map;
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
        var stage = new Stage(Bundle.read(BUNDLE).manifest);
        stage.add("walking", new float[] {1, 0, 0}, new float[3 * 64]);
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
