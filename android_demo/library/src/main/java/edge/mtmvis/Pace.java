package edge.mtmvis;

/** How long to wait for a stream that is behind the others. "How long to wait" in export/README.md has the rules. */
final class Pace {
    static final double WAIT_US = 2e6, LONGEST_LAG_US = 60e6;
    /** A stream that is delivering a batch or a backlog gains on the others far faster than this. */
    private static final double STEADY_FOR_US = 2e6, STEADY_WITHIN_US = 1e6;

    private final double waitUs, windowsRemembered;
    /** The furthest that any stream stood before one of its pushes. The leader is that stream. */
    private double nowUs = Double.NEGATIVE_INFINITY;

    private Feed leader;
    private double lagUs;
    private long windowsSinceLag;

    Pace(double waitUs, double hopUs) {
        this.waitUs = waitUs;
        windowsRemembered = LONGEST_LAG_US / hopUs;
    }

    /** The clock starts again, and the sensors deliver as they did. */
    void restart() {
        nowUs = Double.NEGATIVE_INFINITY;
        leader = null;
    }

    /** Notes a push to a stream whose latest reading was at {@code wasLatestUs}. */
    void hear(Feed feed, double wasLatestUs) {
        feed.delivering |= feed.latestUs() > wasLatestUs;
        double stoodUs = Math.max(wasLatestUs, feed.sinceUs);
        if (stoodUs > nowUs) {
            nowUs = stoodUs;
            leader = feed;
        }
        if (stoodUs < nowUs - waitUs) {
            learnLag(feed, stoodUs);
            checkClock(feed);
        } else {
            feed.trailedAtUs = Double.NaN;
        }
    }

    private void learnLag(Feed feed, double stoodUs) {
        double seenUs = nowUs - Math.max(stoodUs, leader.sinceUs);
        if (feed.latestUs() > stoodUs && seenUs > waitUs && seenUs <= LONGEST_LAG_US + waitUs) {
            lagUs = Math.max(lagUs, seenUs);
            windowsSinceLag = 0;
        }
    }

    /** Refuses a stream that stays the same long way behind another, unless they set out together. */
    private void checkClock(Feed feed) {
        double behindUs = nowUs - feed.current.lastUs();
        double sinceUs = feed.current == feed.kept ? feed.sinceUs : feed.current.firstUs();
        boolean together = Math.abs(sinceUs - leader.sinceUs) <= waitUs && !feed.isBehind();
        if (together || behindUs <= waitUs || feed.current.size == 0) {
            feed.trailedAtUs = Double.NaN;
            return;
        }
        boolean longEnough = nowUs - feed.trailedAtUs >= STEADY_FOR_US;
        if (longEnough && Math.abs(behindUs - feed.trailedByUs) <= STEADY_WITHIN_US) {
            throw new ReadingsException(
                    "The clock of %s is %.1f s ahead of that of %s. Put all sensors on one clock.",
                    leader.source.name(), behindUs / 1e6, feed.source.name());
        }
        if (longEnough || Double.isNaN(feed.trailedAtUs)) {
            feed.trailedAtUs = nowUs;
            feed.trailedByUs = behindUs;
        }
    }

    /** Windows that end by this time wait no longer for the stream. A leap of the clock is no wait. */
    double overdueUntilUs(Feed feed) {
        double untilUs = nowUs - waitUs - (feed.delivering ? lagUs : 0);
        return leader != null && untilUs >= leader.sinceUs ? untilUs : Double.NEGATIVE_INFINITY;
    }

    void countWindow() {
        if (++windowsSinceLag > windowsRemembered) {
            lagUs = 0;
        }
    }
}
