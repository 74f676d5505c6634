package edge.mtmvis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;

/** Labelled windows for the fine-tuner, as descriptors and not as motion. export/protocol.md has the bytes. */
public final class Stage {
    private static final short VERSION = 2;
    private static final int MAX_LABELS = 128, MAX_CHARACTERS = 100, MAX_WINDOWS = 4096, MAX_BYTES = 16 << 20;
    private static final int HEADER_BYTES = 34;
    private static final int MAX_LABEL_BYTES = MAX_LABELS * (2 + 4 * MAX_CHARACTERS);

    private final String descriptorId;
    private final int definition, streams, width;
    private final List<String> labels = new ArrayList<>();
    private final ByteArrayOutputStream codes = new ByteArrayOutputStream(),
            flags = new ByteArrayOutputStream(),
            values = new ByteArrayOutputStream();

    public Stage(Manifest manifest) {
        this(
                manifest.descriptorId,
                manifest.spec.definition,
                manifest.layout.streams().size(),
                manifest.spec.width);
        if (!manifest.canUpload()) {
            throw new IllegalArgumentException("The fine-tuner cannot serve a " + manifest.network + " model.");
        }
    }

    Stage(String descriptorId, int definition, int streams, int width) {
        this.descriptorId = descriptorId;
        this.definition = definition;
        this.streams = streams;
        this.width = width;
    }

    /** A label or another name, as it is stored. */
    public static String checkedName(String text) {
        String name = Normalizer.normalize(text, Normalizer.Form.NFC).strip();
        int length = name.codePointCount(0, name.length());
        if (length < 1 || length > MAX_CHARACTERS) {
            throw new IllegalArgumentException("A name must have 1 to " + MAX_CHARACTERS + " characters.");
        }
        if (name.codePoints()
                .map(Character::getType)
                .anyMatch(type -> type == Character.CONTROL || type == Character.SURROGATE)) {
            throw new IllegalArgumentException("A name cannot have a control character.");
        }
        return name;
    }

    /** An activity's name as it is stored, or {@link Prediction#UNKNOWN} for any spelling of that. */
    public static String checkedLabel(String text) {
        String name = checkedName(text);
        return Prediction.isUnknown(name) ? Prediction.UNKNOWN : name;
    }

    public int windows() {
        return codes.size();
    }

    /** How many windows one stage surely holds. */
    public int capacity() {
        int windowBytes = 1 + streams * (1 + 2 * width);
        return Math.min(MAX_WINDOWS, (MAX_BYTES - HEADER_BYTES - MAX_LABEL_BYTES) / windowBytes);
    }

    /** Add windows in order of time. The label {@link Prediction#UNKNOWN} teaches what is none of the activities. */
    public void add(String label, Prediction window) {
        if (!descriptorId.equals(window.manifest().descriptorId)) {
            throw new IllegalArgumentException("The window comes from a model with other descriptors.");
        }
        add(label, window.present(), window.descriptors());
    }

    void add(String label, float[] present, float[] descriptors) {
        String name = checkedLabel(label);
        boolean known = labels.contains(name);
        if (windows() == capacity() || (!known && labels.size() == MAX_LABELS)) {
            throw new IllegalStateException("The stage is full. Start another.");
        }
        if (!known) {
            labels.add(name);
        }
        codes.write(labels.indexOf(name));
        for (int stream = 0; stream < streams; stream++) {
            flags.write((int) present[stream]);
            for (int i = 0; present[stream] == 1 && i < width; i++) {
                int bits = half(descriptors[stream * width + i]);
                values.write(bits >> 8);
                values.write(bits);
            }
        }
    }

    /** The labels of an encoded stage, of format 1 or 2. */
    static List<String> labelsIn(byte[] stage) throws IOException {
        var in = new DataInputStream(new ByteArrayInputStream(stage));
        in.skipBytes(4); // MTMS
        int version = in.readUnsignedShort();
        in.skipBytes(16 + 2); // The descriptor id and the streams.
        int count = in.readUnsignedShort();
        in.skipBytes(version == 1 ? 4 : 8); // The windows and, from format 2, the definition and the width.
        var found = new ArrayList<String>();
        while (found.size() < count) {
            var text = new byte[in.readUnsignedShort()];
            in.readFully(text);
            found.add(new String(text, UTF_8));
        }
        return found;
    }

    /** The nearest IEEE half float, clipped. Java has this from 20 and Android from API 26. */
    static int half(float value) {
        float size = Math.min(Math.abs(value), 65504);
        int exponent = Math.max(Math.getExponent(size), -14);
        int steps = (int) Math.rint(Math.scalb((double) size, 10 - exponent)); // 2,048 carries into the exponent.
        return (Float.floatToRawIntBits(value) >>> 16 & 0x8000) | (((exponent + 14) << 10) + steps);
    }

    public byte[] encode() {
        if (windows() == 0) {
            throw new IllegalStateException("The stage has no window.");
        }
        var head = ByteBuffer.allocate(HEADER_BYTES + MAX_LABEL_BYTES);
        head.put("MTMS".getBytes(US_ASCII)).putShort(VERSION).put(descriptorId.getBytes(US_ASCII));
        head.putShort((short) streams).putShort((short) labels.size()).putInt(windows());
        head.putShort((short) definition).putShort((short) width);
        for (String label : labels) {
            byte[] text = label.getBytes(UTF_8);
            head.putShort((short) text.length).put(text);
        }
        return ByteBuffer.allocate(head.position() + codes.size() + flags.size() + values.size())
                .put(head.array(), 0, head.position())
                .put(codes.toByteArray())
                .put(flags.toByteArray())
                .put(values.toByteArray())
                .array();
    }
}
