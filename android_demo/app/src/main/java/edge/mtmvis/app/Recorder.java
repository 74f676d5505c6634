package edge.mtmvis.app;

import edge.mtmvis.Recording;
import java.io.File;
import java.io.IOException;
import java.util.List;

/** The recording that is being made, or the last one. It is on disk, so it survives the process. */
final class Recorder {
    /** {@code seconds} is negative while the wearer gets ready. */
    record State(String label, int seconds, boolean running) {}

    /** Left out at the start and the end: the wearer is putting the device away, or reaching for it. */
    private static final long LEAD_NS = 5_000_000_000L, TAIL_NS = 3_000_000_000L, SECOND_NS = 1_000_000_000L;

    private static final int MIN_SECONDS = 3, MAX_SECONDS = 3600;

    private final File file;
    private Recording.Writer writer;
    private long startNs, latestNs;
    /** Null if there is no recording. */
    volatile State state;

    Recorder(File file) {
        this.file = file;
    }

    /** Takes up the file, or drops it if it is too short to use. */
    void load() throws IOException {
        state = null;
        if (file.length() > 0) {
            Recording recording = recording();
            int seconds = (int) Math.round(recording.seconds());
            state = seconds < MIN_SECONDS ? null : new State(recording.label, seconds, false);
        }
        if (state == null) {
            file.delete();
        }
    }

    Recording recording() throws IOException {
        return new Recording(file);
    }

    long madeAtMs() {
        return file.lastModified();
    }

    boolean running() {
        State now = state;
        return now != null && now.running;
    }

    void start(String label, String view, List<String> sensors) throws IOException {
        writer = new Recording.Writer(file, label, view, sensors);
        startNs = latestNs = Long.MIN_VALUE;
        state = new State(label, (int) (-LEAD_NS / SECOND_NS), true);
    }

    /** Returns whether {@link #state} changed. */
    boolean add(int sensor, long timeNs, float x, float y, float z) throws IOException {
        if (writer == null) {
            return false;
        }
        if (startNs == Long.MIN_VALUE) {
            startNs = timeNs + LEAD_NS;
        }
        if (timeNs >= startNs) {
            writer.add(sensor, timeNs, x, y, z);
        }
        latestNs = Math.max(latestNs, timeNs);
        int seconds = (int) Math.floorDiv(latestNs - startNs, SECOND_NS);
        if (seconds == state.seconds) {
            return false;
        }
        state = new State(state.label, seconds, true);
        if (seconds >= MAX_SECONDS || writer.nearlyFull()) {
            stop();
        }
        return true;
    }

    void stop() throws IOException {
        try (Recording.Writer closing = writer) {
            if (closing != null) {
                closing.endAt(latestNs - TAIL_NS);
            }
        } finally {
            if (writer != null) {
                writer = null;
                load();
            }
        }
    }

    void discard() throws IOException {
        stop();
        file.delete();
        state = null;
    }
}
