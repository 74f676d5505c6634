package edge.mtmvis.app;

/** What one touch means. A swipe's limits are those of Glass's own GlassGestureDetector. */
enum Gesture {
    TAP,
    FORWARD,
    BACKWARD,
    DOWN,
    NONE;

    private static final float SWIPE_PX = 100, SWIPE_PX_PER_S = 100;
    /** A touchpad is long and narrow, so only a swipe that is steeper than 60 degrees is up or down. */
    private static final double STEEP = Math.tan(Math.toRadians(60));

    /** A touch that is too long for a tap, and too short or too slow for a swipe, does nothing. */
    static Gesture of(float dx, float dy, long elapsedMs, float tapPx) {
        boolean steep = Math.abs(dy) > STEEP * Math.abs(dx);
        float distance = Math.abs(steep ? dy : dx);
        if (distance < SWIPE_PX || distance < SWIPE_PX_PER_S * elapsedMs / 1000) {
            return Math.hypot(dx, dy) < tapPx ? TAP : NONE;
        }
        if (steep) {
            return dy > 0 ? DOWN : NONE;
        }
        return dx < 0 ? FORWARD : BACKWARD;
    }
}
