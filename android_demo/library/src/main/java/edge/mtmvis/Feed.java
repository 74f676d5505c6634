package edge.mtmvis;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * One live stream. A reading that follows on from its latest is kept. Any other may have a wrong time, so it is held,
 * in a run with its neighbours, until that run could cover a window. "Which readings to believe" in export/README.md
 * has the rules.
 */
final class Feed {
    static final int MOST_HELD_RUNS = 8;
    private static final double NEVER = Double.POSITIVE_INFINITY, FALSE_START_US = 10e6;
    private static final float MAX_READING = 1e6f;

    final Layout.Source source;
    /** The stream's place in the model's input. */
    final int place;

    final Resampler resampler;
    final Track kept;
    /** Where the last reading went: {@link #kept}, or a held run. */
    Track current;
    /** The first time believed, and where the clock last leapt. */
    double beganUs, sinceUs;
    /** What {@link Pace} knows of the stream. {@code trailedAtUs} is NaN unless it is far behind the leader. */
    boolean delivering;

    double trailedAtUs, trailedByUs;
    long dropped;

    private final Checks checks;
    private final List<Track> held = new ArrayList<>();
    private final double gapUs, waitUs, longUs;
    private double horizonUs;

    Feed(Layout layout, Layout.Source source, double waitUs) {
        this.source = source;
        this.waitUs = waitUs;
        place = layout.streams().indexOf(source);
        resampler = new Resampler(layout, place);
        kept = resampler.track;
        checks = new Checks(layout, source);
        gapUs = source.maxGapS() * 1e6;
        longUs = layout.spanUs() - 2 * layout.periodUs(); // A run may miss either end of a window by one period.
        startAfresh();
    }

    private void startAfresh() {
        kept.clear();
        held.clear();
        current = kept;
        beganUs = NEVER;
        sinceUs = horizonUs = -NEVER;
        trailedAtUs = Double.NaN;
    }

    double latestUs() {
        return kept.lastUs();
    }

    void add(double timeUs, float x, float y, float z) {
        if (!(Math.abs(x) < MAX_READING && Math.abs(y) < MAX_READING && Math.abs(z) < MAX_READING)) {
            dropped++;
            return;
        }
        checks.see(current, timeUs, x, y, z);
        double latestUs = latestUs();
        if (timeUs < latestUs - waitUs || timeUs > latestUs + gapUs) {
            hold(timeUs, x, y, z);
            return;
        }
        dropped += timeUs < horizonUs ? 1 : 0;
        kept.add(timeUs, x, y, z);
        beganUs = Math.min(beganUs, timeUs);
        current = kept;
        if (!held.isEmpty()) {
            settleHeld(latestUs, timeUs);
        }
    }

    private void hold(double timeUs, float x, float y, float z) {
        current = heldNear(timeUs);
        current.add(timeUs, x, y, z);
        if (isBehind()) {
            dropped++;
        } else if (isLong(current)) {
            leap();
        } else if (kept.size == 0) {
            checks.seeStart(held, current);
        }
        if (held.size() > MOST_HELD_RUNS) {
            Track oldest = held.remove(0);
            dropped += oldest.firstUs() < latestUs() - waitUs ? 0 : oldest.size;
        }
    }

    private Track heldNear(double timeUs) {
        for (int i = 0; i < held.size(); i++) {
            Track run = held.get(i);
            if (timeUs >= run.firstUs() - gapUs && timeUs <= run.lastUs() + gapUs) {
                return run;
            }
        }
        held.add(new Track());
        return held.get(held.size() - 1);
    }

    /** Goes on from the current run. */
    private void leap() {
        Track run = current;
        double latestUs = latestUs();
        beganUs = Math.min(beganUs, firstHeldUs(run.firstUs()));
        sinceUs = run.firstUs();
        dropped += run.firstFrom(horizonUs, 0, run.size);
        held.remove(run);
        kept.addAll(run);
        current = kept;
        settleHeld(latestUs, sinceUs);
    }

    /** Readings from {@code fromUs} on have just been kept, and {@code wasLatestUs} was the latest before. */
    private void settleHeld(double wasLatestUs, double fromUs) {
        held.sort(Comparator.comparingDouble(Track::firstUs));
        for (var runs = held.iterator(); runs.hasNext(); ) {
            Track run = runs.next();
            double aheadUs = run.firstUs() - latestUs();
            if (run.firstUs() < wasLatestUs - waitUs) { // It was sent again, or the clock stepped back a little.
                sinceUs = isLong(run) ? Math.max(sinceUs, wasLatestUs) : sinceUs;
            } else if (run.lastUs() < fromUs - gapUs || aheadUs > waitUs) {
                dropped += run.size;
            } else if (aheadUs <= gapUs) {
                kept.addAll(run);
            } else {
                continue;
            }
            runs.remove();
        }
    }

    private boolean isLong(Track run) {
        return run.lastUs() - run.firstUs() >= longUs;
    }

    /** The earliest held time that could be the start of a recording that is under way at {@code nearUs}. */
    double firstHeldUs(double nearUs) {
        double firstUs = NEVER;
        for (int i = 0; i < held.size(); i++) {
            double startUs = held.get(i).firstUs();
            firstUs = startUs >= nearUs - FALSE_START_US ? Math.min(firstUs, startUs) : firstUs;
        }
        return firstUs;
    }

    /** Whether the last reading was far earlier than the latest. */
    boolean isBehind() {
        return current != kept && current.firstUs() < latestUs() - waitUs;
    }

    /** Whether that has gone on for a window. */
    boolean wentBack() {
        return isBehind() && isLong(current);
    }

    /** Drops everything but the readings on the new clock. */
    void restart() {
        Track run = current;
        delivering = isBehind();
        startAfresh();
        if (delivering) {
            dropped -= run.size;
            held.add(run);
            current = run;
            if (isLong(run)) {
                leap();
            }
        }
    }

    /** Readings from before that time are too late from now on. */
    void forgetBefore(double timeUs) {
        horizonUs = timeUs;
        kept.forgetBefore(timeUs);
    }
}
