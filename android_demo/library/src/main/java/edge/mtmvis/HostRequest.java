package edge.mtmvis;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.json.JSONException;
import org.json.JSONObject;

/** What {@code edge-mtmvis install} or {@code profile} sends through adb. docs/android.md has the format. */
public final class HostRequest {
    /** The byte that the app greets the command with. */
    public static final int PROTOCOL = 1;

    public final JSONObject json;
    private final Map<String, byte[]> files;

    public HostRequest(InputStream source) throws IOException, JSONException {
        var in = new DataInputStream(source);
        int size = in.readInt();
        if (size < 0 || size > Disk.MAX_BYTES) {
            throw new IOException("The bundle is over " + (Disk.MAX_BYTES >> 20) + " MiB.");
        }
        var zip = new byte[size];
        in.readFully(zip);
        files = Disk.unzip(zip);
        json = Json.parse(files.getOrDefault("request.json", new byte[0]));
    }

    /** Null if the request has none. */
    public String text(String key) throws JSONException {
        return Json.text(json, key);
    }

    public Bundle bundle() throws BundleException {
        return Bundle.of(files);
    }
}
