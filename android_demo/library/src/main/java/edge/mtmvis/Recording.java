package edge.mtmvis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedWriter;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * One device's readings of one activity, in a file. It becomes stages for the fine-tuner, or a table for
 * {@code train}. A file that was cut short by a crash holds all but its last second or so.
 */
public final class Recording {
    private static final int VERSION = 1, READING_BYTES = 21;
    public final String label, view;
    public final List<String> sensors;
    private final ByteBuffer readings;

    /** Writes a recording as it happens, with no allocation for a reading. */
    public static final class Writer implements Closeable {
        private final FileOutputStream file;
        private final ByteBuffer block = ByteBuffer.allocate(100 * READING_BYTES);
        private long written;

        public Writer(File path, String label, String view, List<String> sensors) throws IOException {
            String name = Stage.checkedLabel(label);
            file = new FileOutputStream(path);
            var header = new DataOutputStream(file);
            header.writeByte(VERSION);
            header.writeUTF(name);
            header.writeUTF(view);
            header.writeUTF(String.join("\n", sensors));
        }

        /** {@code sensor} is a place in the recording's list. */
        public void add(int sensor, long timeNs, float x, float y, float z) throws IOException {
            block.put((byte) sensor).putLong(timeNs).putFloat(x).putFloat(y).putFloat(z);
            if (!block.hasRemaining()) {
                drain();
            }
        }

        private void drain() throws IOException {
            file.write(block.array(), 0, block.position());
            written += block.position();
            block.clear();
        }

        /** A recording holds about three million readings. Close it once this is true. */
        public boolean nearlyFull() {
            return written > Disk.MAX_BYTES - (1 << 20);
        }

        /** Leaves out all that is later, such as the wearer reaching for the device. */
        public void endAt(long timeNs) throws IOException {
            add(-1, timeNs, 0, 0, 0);
        }

        @Override
        public void close() throws IOException {
            try (file) {
                drain();
                file.getFD().sync();
            }
        }
    }

    private interface Visitor {
        void accept(int sensor, long timeNs, float x, float y, float z) throws IOException;
    }

    public Recording(File path) throws IOException {
        try (var in = new DataInputStream(new BufferedInputStream(new FileInputStream(path)))) {
            if (in.readByte() != VERSION) {
                throw new IOException(path + " is not a recording that this release reads.");
            }
            label = in.readUTF();
            view = in.readUTF();
            sensors = List.of(in.readUTF().split("\n"));
            readings = ByteBuffer.wrap(Disk.read(in, Disk.MAX_BYTES));
        }
    }

    private void visit(Visitor visitor) throws IOException {
        int last = (readings.limit() / READING_BYTES - 1) * READING_BYTES;
        long endNs = last >= 0 && readings.get(last) < 0 ? readings.getLong(last + 1) : Long.MAX_VALUE;
        for (int at = 0; at <= last; at += READING_BYTES) {
            int sensor = readings.get(at);
            long timeNs = readings.getLong(at + 1);
            // A power cut can leave a file's end as zeros.
            if (sensor >= 0 && sensor < sensors.size() && timeNs != 0 && timeNs <= endNs) {
                visitor.accept(
                        sensor,
                        timeNs,
                        readings.getFloat(at + 9),
                        readings.getFloat(at + 13),
                        readings.getFloat(at + 17));
            }
        }
    }

    public double seconds() throws IOException {
        long[] span = {Long.MAX_VALUE, Long.MIN_VALUE};
        visit((sensor, timeNs, x, y, z) -> {
            span[0] = Math.min(span[0], timeNs);
            span[1] = Math.max(span[1], timeNs);
        });
        return span[1] < span[0] ? 0 : (span[1] - span[0]) / 1e9;
    }

    /** Its windows, as one stage or, past a stage's limit, as several. */
    public List<Stage> stages(Recognizer recognizer) throws IOException {
        Manifest manifest = recognizer.manifest();
        var stages = new ArrayList<>(List.of(new Stage(manifest)));
        var used = new ArrayList<>(manifest.layout.sensors(view));
        used.retainAll(sensors);
        if (used.isEmpty()) {
            throw new IllegalArgumentException(
                    "The model takes none of the recording's sensors in the view " + view + ".");
        }
        Stream stream = recognizer.stream(view, used, window -> {
            if (stages.get(stages.size() - 1).windows() == stages.get(0).capacity()) {
                stages.add(new Stage(manifest));
            }
            stages.get(stages.size() - 1).add(label, window);
        });
        visit((sensor, timeNs, x, y, z) -> {
            int index = used.indexOf(sensors.get(sensor));
            if (index >= 0) {
                stream.push(index, timeNs, x, y, z);
            }
        });
        stream.flush();
        if (stages.get(0).windows() == 0) {
            throw new IllegalArgumentException("The recording is shorter than one window.");
        }
        return stages;
    }

    /** Writes the project's long table, with the same bytes in any locale. */
    public void writeCsv(OutputStream out, String subject, String name) throws IOException {
        var table = new BufferedWriter(new OutputStreamWriter(out, UTF_8));
        table.write("subject,recording,view,sensor,time_ns,x,y,z,label\n");
        String start = cell(subject) + "," + cell(name) + "," + cell(view) + ",", end = "," + cell(label) + "\n";
        visit((sensor, timeNs, x, y, z) ->
                table.write(start + cell(sensors.get(sensor)) + "," + timeNs + "," + x + "," + y + "," + z + end));
        table.flush();
    }

    /** After a space, a spreadsheet sees text and not a formula. The project's reader drops the space. */
    private static String cell(String text) {
        String safe = !text.isEmpty() && "=+-@".indexOf(text.charAt(0)) >= 0 ? " " + text : text;
        return safe.matches("\\w*") ? safe : '"' + safe.replace("\"", "\"\"") + '"';
    }
}
