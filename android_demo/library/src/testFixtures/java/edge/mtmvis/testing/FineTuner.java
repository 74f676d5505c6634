package edge.mtmvis.testing;

import static org.junit.Assert.assertNotNull;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.json.JSONException;
import org.json.JSONObject;

/** A real {@code edge-mtmvis serve} on loopback, which keeps its port and its database when it is stopped. */
public final class FineTuner {
    public final String url;
    private final String database;
    private final int port;
    private final boolean tls;
    private Process process;

    public FineTuner(boolean tls) throws IOException {
        this.tls = tls;
        port = freePort();
        url = (tls ? "https" : "http") + "://127.0.0.1:" + port;
        database = "sqlite:///" + new File(Project.scratch(), "server.db");
    }

    public static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    public void start() throws IOException {
        start(new File(Project.ROOT, "tests/stored/model-1"));
    }

    public void start(File model) throws IOException {
        ProcessBuilder serve =
                Project.python("edge_mtmvis", "serve", model, "--port", port, "--json", "--database", database);
        if (tls) {
            serve.command().add("--tls");
        }
        process = serve.start();
        assertNotNull("The server did not start.", process.inputReader().readLine());
    }

    /** The pairing link of a new device. */
    public String link(String person) throws Exception {
        return field(Project.run(
                "edge_mtmvis", "devices", "add", person, "--database", database, "--server", url, "--json"));
    }

    private static String field(String device) throws JSONException {
        return new JSONObject(device).getString("pairing");
    }

    public void stop() throws InterruptedException {
        if (process != null) {
            process.destroy();
            process.waitFor();
        }
    }
}
