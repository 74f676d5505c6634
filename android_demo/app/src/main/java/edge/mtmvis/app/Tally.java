package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.text.SimpleDateFormat;
import java.util.Date;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/** How often each event has happened today. Its file has the date, and then a line for each label. */
final class Tally {
    private final File file, draft;
    private final Map<String, Integer> counts = new TreeMap<>();
    private String day = "";

    Tally(File file) {
        this.file = file;
        draft = new File(file.getPath() + ".new");
    }

    synchronized void load() throws IOException {
        draft.delete();
        if (!file.exists()) {
            return;
        }
        var content = new byte[(int) file.length()];
        try (var in = new RandomAccessFile(file, "r")) {
            in.readFully(content);
        }
        String[] lines = new String(content, UTF_8).split("\n", -1);
        day = lines[0];
        for (String line : lines) {
            if (line.matches("(?s)\\d{1,9} .+")) {
                String[] cells = line.split(" ", 2);
                counts.put(cells[1], Integer.parseInt(cells[0]));
            }
        }
    }

    private void turnTo(long nowMs) {
        String today = new SimpleDateFormat("yyyy-MM-dd", Locale.ROOT).format(new Date(nowMs));
        if (!today.equals(day)) {
            day = today;
            counts.clear();
        }
    }

    synchronized void add(long nowMs, String label) throws IOException {
        turnTo(nowMs);
        counts.merge(label, 1, Integer::sum);
        save();
    }

    /** The names of those events leave the file. */
    synchronized void forget(Predicate<String> forgotten) throws IOException {
        if (counts.keySet().removeIf(forgotten) || file.exists()) {
            save();
        }
    }

    private void save() throws IOException {
        var text = new StringBuilder(day);
        counts.forEach((label, count) -> text.append('\n').append(count).append(' ').append(label));
        try (var out = new FileOutputStream(draft)) {
            out.write(text.toString().getBytes(UTF_8));
        }
        if (!draft.renameTo(file)) {
            throw new IOException("Could not write " + file + ".");
        }
    }

    /** By label, in alphabetical order. */
    synchronized Map<String, Integer> counts(long nowMs) {
        turnTo(nowMs);
        return new TreeMap<>(counts);
    }
}
