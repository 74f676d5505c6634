package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import edge.mtmvis.Prediction;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Calendar;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Today's activities. Its file gets a line for each change and each half minute, and is emptied each day. */
final class Timeline {
    record Span(long startMs, long endMs, String label) {}

    private static final long JOIN_MS = 5_000, SAVE_MS = 30_000;

    private final File file, draft;
    private final ArrayList<Span> spans = new ArrayList<>();
    private final Map<String, Long> totalsMs = new HashMap<>();
    private long midnightMs, nextMidnightMs, savedMs;

    Timeline(File file) {
        this.file = file;
        draft = new File(file.getPath() + ".new");
    }

    synchronized void load(long nowMs) throws IOException {
        turnTo(nowMs);
        draft.delete();
        try (var lines = new BufferedReader(new InputStreamReader(new FileInputStream(file), UTF_8))) {
            for (String line; (line = lines.readLine()) != null; ) {
                if (line.matches("(?s)\\d{1,18} \\d{1,18} .+\t")) { // A crash may have cut a line short.
                    String[] cells = line.substring(0, line.length() - 1).split(" ", 3);
                    extend(Long.parseLong(cells[0]), Long.parseLong(cells[1]), cells[2]);
                }
            }
        } catch (FileNotFoundException none) {
            return;
        }
    }

    private void turnTo(long nowMs) {
        if (nowMs >= midnightMs && nowMs < nextMidnightMs) {
            return;
        }
        Calendar day = Calendar.getInstance();
        day.setTimeInMillis(nowMs);
        day.set(day.get(Calendar.YEAR), day.get(Calendar.MONTH), day.get(Calendar.DAY_OF_MONTH), 0, 0, 0);
        day.set(Calendar.MILLISECOND, 0);
        midnightMs = day.getTimeInMillis();
        day.add(Calendar.DAY_OF_MONTH, 1);
        nextMidnightMs = day.getTimeInMillis();
        spans.clear();
        totalsMs.clear();
    }

    private Span last() {
        return spans.isEmpty() ? null : spans.get(spans.size() - 1);
    }

    private void extend(long startMs, long endMs, String label) {
        Span last = last();
        boolean joins = last != null && startMs <= last.endMs + JOIN_MS;
        long fromMs = joins ? last.endMs : Math.max(startMs, midnightMs);
        if (endMs <= fromMs || endMs > nextMidnightMs) {
            return;
        }
        totalsMs.merge(label, endMs - fromMs, Long::sum);
        if (joins && last.label.equals(label)) {
            spans.set(spans.size() - 1, new Span(last.startMs, endMs, label));
        } else {
            spans.add(new Span(fromMs, endMs, label));
        }
    }

    /** A window. It counts from where the one before it ended. */
    synchronized void add(long startMs, long endMs, String label) throws IOException {
        turnTo(endMs);
        Span before = last();
        extend(startMs, endMs, label);
        if (before == null) {
            write(last(), false);
        } else if (last().startMs != before.startMs) {
            write(before, true);
        } else if (endMs - savedMs >= SAVE_MS) {
            save();
        }
    }

    synchronized void save() throws IOException {
        write(last(), true);
    }

    private void write(Span span, boolean append) throws IOException {
        if (span != null) {
            try (var out = new FileOutputStream(file, append)) {
                out.write(line(span));
            }
            savedMs = span.endMs;
        }
    }

    private static byte[] line(Span span) {
        return ("\n" + span.startMs + " " + span.endMs + " " + span.label + "\t").getBytes(UTF_8);
    }

    /** The time of those activities becomes {@code unknown}, and their names leave the file. */
    synchronized void forget(Predicate<String> forgotten) throws IOException {
        var gone = new ArrayList<>(totalsMs.keySet());
        gone.removeIf(forgotten.negate());
        gone.forEach(label -> totalsMs.merge(Prediction.UNKNOWN, totalsMs.remove(label), Long::sum));
        spans.replaceAll(old -> gone.contains(old.label) ? new Span(old.startMs, old.endMs, Prediction.UNKNOWN) : old);
        rewrite();
    }

    synchronized void clear() throws IOException {
        spans.clear();
        totalsMs.clear();
        rewrite();
    }

    private void rewrite() throws IOException {
        try (var out = new FileOutputStream(draft)) {
            for (Span span : spans) {
                out.write(line(span));
            }
            out.getFD().sync();
        }
        if (!draft.renameTo(file)) {
            throw new IOException("Could not write " + file + ".");
        }
    }

    synchronized List<Span> spans(long nowMs) {
        turnTo(nowMs);
        return new ArrayList<>(spans);
    }

    /** Milliseconds by activity, longest first. */
    synchronized List<Map.Entry<String, Long>> totals(long nowMs) {
        turnTo(nowMs);
        var totals = new ArrayList<>(new HashMap<>(totalsMs).entrySet());
        totals.sort((a, b) -> Long.compare(b.getValue(), a.getValue()));
        return totals;
    }
}
