package edge.mtmvis;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Decides when each window is due, and cuts it. After a {@link ReadingsException}, call {@link #startAfresh}. */
final class Windower {
    interface Sink {
        /** The arrays are reused, and must not be changed. */
        void accept(long number, double startUs, float[] window, float[] present);
    }

    private static final double NEVER = Double.POSITIVE_INFINITY;

    private final Layout layout;
    private final List<Layout.Source> sources;
    private final Sink sink;
    private final double periodUs, hopUs, spanUs, marginUs, waitUs;
    private final float[] window, present;
    private final Feed[] feeds;
    private Pace pace;
    /** {@code lastUs} is the time of the next window's last sample. */
    private double originUs, lastUs;
    /** The first of {@link #feeds} that the next window may still be waiting for. */
    private int awaited;

    private long next, droppedBefore;

    Windower(Layout layout, List<Layout.Source> sources, Sink sink) {
        this.layout = layout;
        this.sources = sources;
        this.sink = sink;
        periodUs = layout.periodUs();
        hopUs = layout.hopUs();
        spanUs = layout.spanUs();
        marginUs = Resampler.MARGIN * periodUs;
        double longestGapS = 0;
        for (Layout.Source source : layout.streams()) {
            longestGapS = Math.max(longestGapS, source.maxGapS());
        }
        // Until a silence is long enough to be a gap, the next reading may still belong to the window.
        waitUs = Math.max(Pace.WAIT_US, longestGapS * 1e6 + marginUs);
        present = new float[layout.streams().size()];
        window = new float[present.length * 3 * layout.windowSamples()];
        feeds = new Feed[sources.size()];
        startAfresh();
    }

    void startAfresh() {
        droppedBefore = dropped();
        for (int i = 0; i < feeds.length; i++) {
            feeds[i] = new Feed(layout, sources.get(i), waitUs);
        }
        pace = new Pace(waitUs, hopUs);
        originUs = NEVER;
        moveTo(0);
    }

    long dropped() {
        long count = droppedBefore;
        for (Feed feed : feeds) {
            count += feed == null ? 0 : feed.dropped;
        }
        return count;
    }

    /** One reading of {@code sources[source]}. */
    void push(int source, double timeUs, float x, float y, float z) {
        Feed feed = feeds[source];
        double wasLatestUs = feed.latestUs();
        feed.add(timeUs, x, y, z);
        advance(feed, wasLatestUs);
    }

    /** Many, in any order. */
    void push(int source, double[] timeUs, float[] xyz) {
        var order = new Integer[timeUs.length];
        Arrays.setAll(order, i -> i);
        Arrays.sort(order, Comparator.comparingDouble(i -> timeUs[i]));
        Feed feed = feeds[source];
        double wasLatestUs = feed.latestUs();
        for (int i : order) {
            feed.add(timeUs[i], xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2]);
        }
        advance(feed, wasLatestUs);
    }

    /** Answers the windows that were still waiting, and starts again as a new recording. */
    void flush() {
        answerAll();
        startAfresh();
    }

    private void advance(Feed feed, double wasLatestUs) {
        boolean restarted = clockRestarted(feed);
        if (restarted) {
            answerAll();
            pace.restart();
            for (Feed each : feeds) {
                each.restart();
            }
            originUs = NEVER;
            moveTo(0);
        }
        if (next == 0 || feed.beganUs < originUs) {
            placeOrigin();
        }
        pace.hear(feed, restarted ? -NEVER : wasLatestUs);
        if (feed.latestUs() >= lastUs) {
            while (isDue()) {
                answer(false);
            }
        }
    }

    /** Whether this stream went back, and no other is carrying on with the old clock. */
    private boolean clockRestarted(Feed feed) {
        if (!feed.wentBack()) {
            return false;
        }
        Track run = feed.current;
        boolean agreed = true;
        for (Feed other : feeds) {
            agreed &= !other.delivering || other.current.lastUs() <= run.lastUs() + waitUs;
        }
        return agreed || run.lastUs() - run.firstUs() > Pace.LONGEST_LAG_US;
    }

    /** It is the earliest reading, as in a file, even if that comes in a late batch. */
    private void placeOrigin() {
        double beganUs = NEVER;
        for (Feed feed : feeds) {
            beganUs = Math.min(beganUs, feed.beganUs);
        }
        double earliestUs = beganUs;
        for (int i = 0; next == 0 && i < feeds.length; i++) {
            earliestUs = Math.min(earliestUs, feeds[i].firstHeldUs(beganUs));
        }
        if (earliestUs < originUs) {
            long nearest = next == 0 ? 0 : next + Math.round((originUs - earliestUs) / hopUs);
            originUs = earliestUs;
            moveTo(nearest);
            for (Feed feed : feeds) {
                feed.kept.edits++;
            }
        }
    }

    /** Whether every stream has all the readings that the next window will use, or is overdue. */
    private boolean isDue() {
        for (; awaited < feeds.length; awaited++) {
            Feed feed = feeds[awaited];
            if (!feed.resampler.complete(originUs, next)) {
                if (lastUs > pace.overdueUntilUs(feed)) {
                    return false;
                }
                feed.delivering = false;
            }
        }
        return true;
    }

    private void answerAll() {
        while (originUs < NEVER && next < Long.MAX_VALUE) {
            answer(true);
        }
    }

    /** Cuts the next window, or leaps over the silence if it is empty. */
    private void answer(boolean ended) {
        long number = next;
        boolean any = false;
        for (Feed feed : feeds) {
            boolean found = feed.resampler.fill(originUs, number, window);
            present[feed.place] = found ? 1 : 0;
            any |= found;
        }
        moveTo(any ? number + 1 : Math.max(number + 1, afterSilence(ended)));
        for (Feed feed : feeds) {
            // Half a hop more is kept than the filter needs, in case the origin moves.
            feed.forgetBefore(originUs + next * hopUs - marginUs - hopUs / 2);
        }
        if (any) {
            pace.countWindow();
            sink.accept(number, originUs + number * hopUs, window, present);
        }
    }

    /** The first window that a stream may yet cover, or {@code Long.MAX_VALUE} if there is none. */
    private long afterSilence(boolean ended) {
        double startUs = NEVER;
        for (Feed feed : feeds) {
            Track kept = feed.kept;
            int resumes = kept.firstFrom(lastUs - spanUs, 0, kept.size);
            if (resumes < kept.size) {
                startUs = Math.min(startUs, kept.timeUs[resumes] - periodUs);
            }
            if (!ended) {
                double settledUs = Math.max(feed.latestUs() - marginUs, pace.overdueUntilUs(feed));
                startUs = Math.min(startUs, settledUs - spanUs);
            }
        }
        return (long) Math.floor((startUs - originUs) / hopUs);
    }

    private void moveTo(long number) {
        next = number;
        awaited = 0;
        lastUs = originUs + number * hopUs + spanUs;
    }
}
