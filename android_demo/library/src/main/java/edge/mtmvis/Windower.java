package edge.mtmvis;

import java.util.List;

/** Decides when each window is due, and cuts it. */
final class Windower {
    interface Sink {
        /** The arrays are reused, and must not be changed. */
        void accept(long number, double startUs, float[] window, float[] present);
    }

    private static final double WAIT_US = 2e6, CLOCK_RESET_US = 60e6;
    private static final float MAX_READING = 1e6f;

    private final Layout layout;
    private final List<Layout.Source> sources;
    private final Sink sink;
    private final double periodUs, hopUs, spanUs, waitUs;
    private final float[] window, present;
    private final int[] places;
    private final Resampler[] streams;
    private double originUs, horizonUs;
    /** Before this time, no reading can complete the next window. */
    private double dueUs;
    /** The first of {@link #streams} that the next window is not known to be complete in. */
    private int awaited;

    private long next;
    long dropped;

    Windower(Layout layout, List<Layout.Source> sources, Sink sink) {
        this.layout = layout;
        this.sources = sources;
        this.sink = sink;
        periodUs = layout.periodUs();
        hopUs = layout.hopUs();
        spanUs = layout.spanUs();
        double longestGapS = 0;
        for (Layout.Source source : layout.streams()) {
            longestGapS = Math.max(longestGapS, source.maxGapS());
        }
        // Until a silence is long enough to be a gap, the next reading may still belong to the window.
        waitUs = Math.max(WAIT_US, longestGapS * 1e6 + Resampler.MARGIN * periodUs);
        present = new float[layout.streams().size()];
        window = new float[present.length * 3 * layout.windowSamples()];
        places = new int[sources.size()];
        for (int i = 0; i < places.length; i++) {
            places[i] = layout.streams().indexOf(sources.get(i));
        }
        streams = new Resampler[places.length];
        startAfresh();
    }

    private void startAfresh() {
        for (int i = 0; i < streams.length; i++) {
            streams[i] = new Resampler(layout, places[i]);
        }
        originUs = Double.POSITIVE_INFINITY;
        horizonUs = Double.NEGATIVE_INFINITY;
        next = awaited = 0;
    }

    /** Keeps a reading of {@code sources[source]}, unless it is invalid or too late. */
    boolean add(int source, double timeUs, float x, float y, float z) {
        Track track = streams[source].track;
        boolean valid = Math.abs(x) < MAX_READING && Math.abs(y) < MAX_READING && Math.abs(z) < MAX_READING;
        if (!valid || timeUs < horizonUs) {
            if (valid && timeUs < track.lastUs() - CLOCK_RESET_US) {
                throw new IllegalArgumentException(
                        "The clock of " + sources.get(source).sensor()
                                + " went back by over a minute. Call flush() to start again on the new clock.");
            }
            dropped++;
            return false;
        }
        track.add(timeUs, x, y, z);
        if (next == 0 && timeUs < originUs) {
            originUs = timeUs;
            moveTo(0);
        }
        return true;
    }

    /** Answers what is complete or overdue, given that the readings just added span these times. */
    void advance(double earliestUs, double latestUs) {
        if (latestUs < dueUs) {
            return;
        }
        long overdue = (long) Math.ceil((earliestUs - waitUs - spanUs - originUs) / hopUs);
        while (next < overdue || complete()) {
            answer(overdue);
        }
    }

    private boolean complete() {
        while (awaited < streams.length && streams[awaited].complete(originUs, next)) {
            awaited++;
        }
        return awaited == streams.length;
    }

    /** Answers the windows that were still waiting, and starts again as a new recording. */
    void flush() {
        while (next < Long.MAX_VALUE) {
            answer(Long.MAX_VALUE);
        }
        startAfresh();
    }

    /** Cuts the next window. If it is empty, leaps over the silence, though not beyond {@code limit}. */
    private void answer(long limit) {
        long number = next, following = number + 1;
        boolean any = false;
        for (int i = 0; i < streams.length; i++) {
            boolean found = streams[i].fill(originUs, number, window);
            present[places[i]] = found ? 1 : 0;
            any |= found;
        }
        double startUs = originUs + number * hopUs;
        if (!any) {
            double resumesUs = Double.POSITIVE_INFINITY;
            for (Resampler stream : streams) {
                int i = stream.track.firstFrom(startUs, 0, stream.track.size);
                resumesUs = i < stream.track.size ? Math.min(resumesUs, stream.track.timeUs[i]) : resumesUs;
            }
            boolean ended = resumesUs == Double.POSITIVE_INFINITY;
            long first = ended ? limit : (long) Math.floor((resumesUs - originUs - periodUs) / hopUs);
            following = Math.max(following, Math.min(first, limit));
        }
        moveTo(following);
        horizonUs = originUs + following * hopUs - Resampler.MARGIN * periodUs;
        for (Resampler stream : streams) {
            stream.track.forgetBefore(horizonUs);
        }
        if (any) {
            sink.accept(number, startUs, window, present);
        }
    }

    private void moveTo(long number) {
        next = number;
        awaited = 0;
        dueUs = originUs + number * hopUs + spanUs - 1;
    }
}
