package edge.mtmvis.app;

import android.util.AtomicFile;
import edge.mtmvis.Pairing;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Properties;
import java.util.UUID;

/** Not SharedPreferences, which Android copies to the wearer's next phone, token and all. */
final class Settings {
    static final String VIEW = "view", WEARER = "wearer", PAUSED = "paused", RECORDING_USED = "recording_used";
    /** The marks of forgotten activities that the app has acted on. */
    static final String HEEDED = "heeded";

    private final AtomicFile file;
    private final Properties values = new Properties();

    Settings(File path) {
        file = new AtomicFile(path);
    }

    void load() throws IOException {
        try (FileInputStream in = file.openRead()) {
            values.load(in);
        } catch (FileNotFoundException firstRun) {
            values.clear();
        }
        if (get(WEARER).isEmpty()) {
            nameWearer();
        }
    }

    /** So that two people's recordings are never one subject. */
    private void nameWearer() throws IOException {
        put(WEARER, "wearer-" + UUID.randomUUID().toString().substring(0, 6));
    }

    /** Keeps only what is the device's own: where it is worn, and whether it is paused. */
    void newWearer() throws IOException {
        values.keySet().retainAll(List.of(VIEW, PAUSED));
        nameWearer();
    }

    String get(String key) {
        return values.getProperty(key, "");
    }

    boolean is(String key) {
        return Boolean.parseBoolean(get(key));
    }

    void put(String key, Object value) throws IOException {
        values.setProperty(key, value.toString());
        FileOutputStream out = file.startWrite();
        try {
            values.store(out, null);
            file.finishWrite(out);
        } catch (IOException failure) {
            file.failWrite(out);
            throw failure;
        }
    }

    /** Null until the device is paired. */
    Pairing pairing() {
        return get("token").isEmpty() ? null : new Pairing(get("server"), get("token"), get("fingerprint"));
    }

    void pair(Pairing pairing) throws IOException {
        values.setProperty("server", pairing.server());
        values.setProperty("fingerprint", pairing.fingerprint());
        put("token", pairing.token());
    }
}
