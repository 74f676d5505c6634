package edge.mtmvis;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.TreeSet;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.json.JSONException;

/** The fine-tuner's HTTP API, call by call. Any IOException but {@link Rejected} may pass if tried later. */
public final class Client {
    /** The fine-tuner itself turned the request down. */
    public static final class Rejected extends IOException {
        private static final long serialVersionUID = 1;
        public final int status;

        Rejected(int status, String detail) {
            super(detail);
            this.status = status;
        }
    }

    private static final int CONNECT_MS = 10_000, READ_MS = 60_000;
    private static final String ID = "[A-Za-z0-9_-]{1,64}";

    private final Pairing pairing;
    private final SSLSocketFactory pinned;

    public Client(Pairing pairing) {
        this.pairing = pairing;
        pinned = pairing.fingerprint().isEmpty() ? null : new Pin(pairing.fingerprint()).sockets();
    }

    /** Hands over a stage. Sending the same id again changes nothing. */
    public Change send(String id, byte[] stage) throws IOException {
        return changeIn(request("PUT", "stages/" + checkedId(id), stage, null));
    }

    /** Its state, after waiting up to {@code waitS}, at most 30, for it to leave the queue. */
    public Change change(String id, int waitS) throws IOException {
        return changeIn(request("GET", "changes/" + checkedId(id) + "?wait_s=" + Math.min(waitS, 30), null, null));
    }

    /** Queues a refused stage again, to be learned whatever it looks like. */
    public Change force(String id) throws IOException {
        return changeIn(request("POST", "stages/" + checkedId(id) + "/force", new byte[0], null));
    }

    /** Moves the person to the model that is served now. If that would lose what they taught, it needs force. */
    public Change move(boolean force) throws IOException {
        return changeIn(request("POST", "person/move" + (force ? "?force=true" : ""), new byte[0], null));
    }

    /** The person's bundle with its checksums checked, or null if {@code have} is that bundle. */
    public Bundle download(Collection<Format> formats, Bundle have) throws IOException {
        String tag = have == null ? null : '"' + have.manifest.checksum + "-" + joined("-", have.files.keySet()) + '"';
        byte[] zip = request("GET", "bundle?formats=" + joined(",", formats), null, tag);
        try {
            return zip == null ? null : Bundle.of(Disk.unzip(zip));
        } catch (IOException problem) {
            throw new BundleException("The download from " + pairing + " cannot be used: " + problem.getMessage());
        }
    }

    private static String joined(String separator, Collection<Format> formats) {
        var names = new TreeSet<String>();
        formats.forEach(format -> names.add(format.toString()));
        return String.join(separator, names);
    }

    private static String checkedId(String id) {
        if (!id.matches(ID)) {
            throw new IllegalArgumentException("An id has up to 64 letters, digits, - and _.");
        }
        return id;
    }

    private Change changeIn(byte[] reply) throws IOException {
        try {
            Change change = Change.of(Json.parse(reply));
            if (!change.id().matches(ID)) { // It may become a file's name.
                throw new JSONException("not an id");
            }
            return change;
        } catch (JSONException other) {
            throw new IOException(pairing + " does not answer as an edge-mtmvis server.");
        }
    }

    /** The reply's body, or null if {@code tag} still holds. */
    private byte[] request(String method, String path, byte[] body, String tag) throws IOException {
        HttpURLConnection connection =
                connect(URI.create(pairing.server() + "/v1/" + path).toURL());
        int status;
        byte[] reply;
        try {
            connection.setRequestMethod(method);
            if (tag != null) {
                connection.setRequestProperty("If-None-Match", tag);
            }
            if (body != null) {
                connection.setRequestProperty("Content-Type", "application/octet-stream");
                connection.setDoOutput(true);
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(body);
                }
            }
            status = connection.getResponseCode();
            try (InputStream in = status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
                reply = in == null ? new byte[0] : Disk.read(in, Disk.MAX_BYTES);
            }
        } catch (IOException failure) {
            boolean untrusted = failure instanceof SSLPeerUnverifiedException
                    || (failure instanceof SSLHandshakeException && causedByCertificate(failure));
            throw new IOException(
                    untrusted
                            ? "The certificate of " + pairing + " is not trusted, so nothing was sent. Pair again."
                            : pairing + " cannot be reached: " + failure.getMessage(),
                    failure);
        } finally {
            connection.disconnect();
        }
        if (status == 304 && tag != null) {
            return null;
        }
        if (status >= 300) {
            throw problem(status, reply);
        }
        return reply;
    }

    private static boolean causedByCertificate(Throwable failure) {
        return failure != null && (failure instanceof CertificateException || causedByCertificate(failure.getCause()));
    }

    private HttpURLConnection connect(URL url) throws IOException {
        boolean direct = Pairing.isLoopback(url.getHost()); // A proxy would see the token, and miss the server.
        var connection = (HttpURLConnection) (direct ? url.openConnection(Proxy.NO_PROXY) : url.openConnection());
        if (pinned != null && connection instanceof HttpsURLConnection secure) {
            secure.setSSLSocketFactory(pinned);
            secure.setHostnameVerifier((name, session) -> true); // The pin names one certificate, under any name.
        }
        connection.setInstanceFollowRedirects(false);
        connection.setUseCaches(false);
        connection.setConnectTimeout(CONNECT_MS);
        connection.setReadTimeout(READ_MS);
        connection.setRequestProperty("Connection", "close"); // Calls are rare, and a kept socket would go stale.
        connection.setRequestProperty("Authorization", "Bearer " + pairing.token());
        return connection;
    }

    private IOException problem(int status, byte[] reply) {
        String detail;
        try {
            detail = Json.parse(reply).getString("detail");
        } catch (JSONException other) { // Not the fine-tuner's own word, so no stage is given up for it.
            return new IOException(pairing + " answered with status " + status + ".");
        }
        boolean later = status >= 500 || status == 408 || status == 429;
        return later ? new IOException(pairing + " is busy: " + detail) : new Rejected(status, detail);
    }

    /** Trusts one certificate and no other. */
    private record Pin(String fingerprint) implements X509TrustManager {
        SSLSocketFactory sockets() {
            try {
                SSLContext context = SSLContext.getInstance("TLS");
                context.init(null, new TrustManager[] {this}, null);
                return context.getSocketFactory();
            } catch (GeneralSecurityException required) {
                throw new AssertionError(required);
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
            if (!Disk.sha256(chain[0].getEncoded()).equals(fingerprint)) {
                throw new CertificateException("It is not the paired certificate.");
            }
        }

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
            throw new CertificateException("This is a client.");
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
