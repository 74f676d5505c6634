package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import android.app.Activity;
import android.content.Intent;
import android.net.Credentials;
import android.net.LocalServerSocket;
import android.net.LocalSocket;
import edge.mtmvis.testing.FineTuner;
import edge.mtmvis.testing.Project;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.json.JSONObject;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.shadow.api.Shadow;

/** The real commands and the real adb, through a fake device, to the app's activities. */
@RunWith(Runner.class)
@Config(
        sdk = 35,
        shadows = {AdbTest.Listening.class, AdbTest.Connection.class})
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public class AdbTest {
    private static final String TOKEN = "0123456789abcdef." + "t".repeat(43);
    private static final BlockingQueue<LocalSocket> CALLERS = new LinkedBlockingQueue<>();

    @Rule
    public final Device device = new Device().withMotionSensors();

    /** Robolectric has no local sockets. */
    @Implements(LocalServerSocket.class)
    public static class Listening {
        @Implementation
        protected void __constructor__(String name) {}

        @Implementation
        protected LocalSocket accept() throws InterruptedException {
            return CALLERS.take();
        }

        @Implementation
        protected void close() {}
    }

    @Implements(LocalSocket.class)
    public static class Connection {
        final ByteArrayOutputStream out = new ByteArrayOutputStream();
        final CompletableFuture<byte[]> reply = new CompletableFuture<>();
        InputStream in;
        int uid;

        @Implementation
        protected Credentials getPeerCredentials() {
            return new Credentials(1, uid, uid);
        }

        @Implementation
        protected InputStream getInputStream() {
            return in;
        }

        @Implementation
        protected OutputStream getOutputStream() {
            return out;
        }

        @Implementation
        protected void close() {
            reply.complete(out.toByteArray());
        }
    }

    private static byte[] call(int uid, byte[] request) throws Exception {
        var socket = new LocalSocket();
        Connection connection = Shadow.extract(socket);
        connection.uid = uid;
        connection.in = new SequenceInputStream(new ByteArrayInputStream(request), new InputStream() {
            @Override
            public int read() {
                connection.reply.join();
                return -1;
            }
        });
        CALLERS.add(socket);
        return connection.reply.get(120, TimeUnit.SECONDS);
    }

    private String command(int status, Object... arguments) throws Exception {
        ProcessBuilder builder = Project.python("android_demo.tools.through_adb");
        List.of(arguments).forEach(argument -> builder.command().add(argument.toString()));
        builder.environment().put("EDGE_MTMVIS_TOKEN", TOKEN);
        Process process = builder.start();
        var lines = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8));
        while (true) {
            String[] line = lines.readLine().split(" ", -1);
            if (line[0].equals("exit")) {
                String printed = new String(Base64.getDecoder().decode(line[2]), UTF_8);
                assertEquals(printed, status, Integer.parseInt(line[1]));
                return printed;
            }
            var intent = new Intent().putExtra("socket", "name");
            Activity activity = Robolectric.buildActivity(Class.forName(line[0]).asSubclass(Activity.class), intent)
                    .setup()
                    .get();
            byte[] request = Base64.getDecoder().decode(line[1]);
            assertEquals("Another app gets no answer.", 0, call(10_123, request).length);
            byte[] sent = call(2000, request), reply = Arrays.copyOfRange(sent, 1, sent.length);
            assertEquals(1, sent[0]); // The fake device has already greeted for the app.
            new PrintStream(process.getOutputStream(), true)
                    .println(Base64.getEncoder().encodeToString(reply));
            assertTrue(activity.isFinishing());
        }
    }

    @Test
    public void installPutsTheBundleAndThePairingInPrivateStorage() throws Exception {
        String server = "http://127.0.0.1:" + FineTuner.freePort();
        Hub hub = device.hub();
        var report =
                new JSONObject(command(0, "install", Project.BUNDLE, "--server", server, "--view", "watch", "--json"));
        assertEquals(
                List.of("onnx", "watch", server),
                List.of(report.get("engine"), report.get("view"), report.get("server")));
        assertEquals(TOKEN, hub.uploader.pairing.token());
        var settings = new File(device.app.getNoBackupFilesDir(), "settings");
        assertTrue(Files.readAllLines(settings.toPath()).contains("token=" + TOKEN));

        File other = Project.scratch();
        for (String name : List.of("manifest.json", "model.tflite")) {
            Files.copy(new File(Project.BUNDLE, name).toPath(), new File(other, name).toPath());
        }
        assertTrue(command(2, "install", other).contains("no engine for model.tflite"));
        device.kill();
        device.settle();
        assertEquals(
                List.of(4, server),
                List.of(
                        device.hub().manifest.labels.size(),
                        device.hub().uploader.pairing.server()));
    }

    @Test
    public void profileGetsAMeasurementFromTheApp() throws Exception {
        var report = new JSONObject(
                command(0, "profile", Project.BUNDLE, "--target", "adb", "--runs", 50, "--paced-windows", 1, "--json"));
        JSONObject result = report.getJSONArray("results").getJSONObject(0);
        assertEquals(
                List.of("onnx", "int8", 40183),
                List.of(result.get("engine"), result.get("precision"), result.get("size_bytes")));
        for (String name : List.of("engine_alone", "readings_to_label", "paced")) {
            assertTrue(result.getJSONObject(name).getDouble("p50_us") > 0);
        }
        assertTrue(result.getDouble("memory_mb") > 0);
        assertNull(device.hub().manifest);
    }
}
