package edge.mtmvis;

import java.io.UnsupportedEncodingException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.Locale;

/**
 * Where a device's fine-tuner is, and whose model it has.
 *
 * @param fingerprint the SHA-256 of the one certificate to accept, or empty for any public one
 */
public record Pairing(String server, String token, String fingerprint) {
    private static final String PREFIX = "mtmvis://pair?", OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";

    public Pairing {
        server = server.strip().replaceAll("/+$", "");
        token = token.strip();
        fingerprint = fingerprint.strip().replace(":", "").toLowerCase(Locale.ROOT);
        URI url = parse(server);
        if (url.getScheme().equalsIgnoreCase("http") && !isLoopback(url.getHost())) {
            throw new IllegalArgumentException(
                    "Plain HTTP goes to loopback only, not to " + url.getHost() + ". Use https://.");
        }
        if (!token.matches("[0-9a-f]{16}\\.[A-Za-z0-9_-]{43}")) {
            throw new IllegalArgumentException("The token is not valid. Copy the whole link.");
        }
        if (!fingerprint.matches("([0-9a-f]{64})?")) {
            throw new IllegalArgumentException("The fingerprint must be 64 hexadecimal digits. Copy the whole link.");
        }
    }

    /** From the link that {@code edge-mtmvis devices add --server URL} prints. */
    public static Pairing fromLink(String link) {
        if (!link.strip().startsWith(PREFIX)) {
            throw new IllegalArgumentException("A pairing link starts with " + PREFIX);
        }
        var values = new HashMap<String, String>();
        for (String pair : link.strip().substring(PREFIX.length()).split("&")) {
            String[] parts = pair.split("=", 2);
            try {
                values.put(parts[0], parts.length == 2 ? URLDecoder.decode(parts[1], "UTF-8") : "");
            } catch (UnsupportedEncodingException | IllegalArgumentException cut) {
                throw new IllegalArgumentException("The pairing link is damaged. Copy the whole link.");
            }
        }
        return new Pairing(
                values.getOrDefault("server", ""),
                values.getOrDefault("token", ""),
                values.getOrDefault("fingerprint", ""));
    }

    private static URI parse(String server) {
        String expected = "The server must be a URL such as https://example.org:8000 or http://127.0.0.1:8000.";
        try {
            var url = new URI(server);
            boolean bare = url.getUserInfo() == null && url.getQuery() == null && url.getFragment() == null;
            if (!bare || url.getHost() == null || url.getPort() > 65535 || !server.matches("(?i)https?://.*")) {
                throw new IllegalArgumentException(expected);
            }
            return url;
        } catch (URISyntaxException problem) {
            throw new IllegalArgumentException(expected);
        }
    }

    static boolean isLoopback(String host) {
        return host.matches("(?i)localhost|\\[::1\\]|127(\\." + OCTET + "){3}");
    }

    /** The same for all of a person's devices. */
    public String person() {
        return token.substring(0, 16);
    }

    /** Without the token, so that no log has it. */
    @Override
    public String toString() {
        return server;
    }
}
