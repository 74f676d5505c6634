package edge.mtmvis;

import java.util.Arrays;

/** The recent readings of one stream, in order. Its arrays grow to fit a window, and are then reused. */
final class Track {
    /** Whole microseconds, which a double holds exactly. */
    double[] timeUs = new double[256];

    float[] xyz = new float[3 * 256];
    int size;
    /** Counts readings that did not come last, since they outdate samples made before. */
    int edits;

    /** Of readings that share a time, the least is kept, so their order does not matter. */
    void add(double time, float x, float y, float z) {
        int at = size;
        if (size > 0 && time <= timeUs[size - 1]) {
            edits++;
            at = firstFrom(time, 0, size);
        }
        if (at < size && timeUs[at] == time) {
            float oldX = xyz[3 * at], oldY = xyz[3 * at + 1], oldZ = xyz[3 * at + 2];
            if (x != oldX ? x > oldX : y != oldY ? y > oldY : z >= oldZ) {
                return;
            }
        } else {
            makeRoom(at);
        }
        timeUs[at] = time;
        xyz[3 * at] = x;
        xyz[3 * at + 1] = y;
        xyz[3 * at + 2] = z;
    }

    private void makeRoom(int at) {
        if (size == timeUs.length) {
            timeUs = Arrays.copyOf(timeUs, 2 * size);
            xyz = Arrays.copyOf(xyz, 6 * size);
        }
        if (at < size) {
            move(at, at + 1);
        }
        size++;
    }

    private void move(int from, int to) {
        System.arraycopy(timeUs, from, timeUs, to, size - from);
        System.arraycopy(xyz, 3 * from, xyz, 3 * to, 3 * (size - from));
    }

    double lastUs() {
        return size == 0 ? Double.NEGATIVE_INFINITY : timeUs[size - 1];
    }

    /** The first reading from {@code low} to {@code high} that is at or after {@code time}, or {@code high}. */
    int firstFrom(double time, int low, int high) {
        int found = Arrays.binarySearch(timeUs, low, high, time + 0.0); // Adding 0 turns -0 into 0.
        return found < 0 ? -found - 1 : found;
    }

    /** One reading before {@code time} stays, to interpolate from. */
    void forgetBefore(double time) {
        int drop = firstFrom(time, 0, size) - 1;
        if (drop > 0) {
            move(drop, 0);
            size -= drop;
        }
    }
}
