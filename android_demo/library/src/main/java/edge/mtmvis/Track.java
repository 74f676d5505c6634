package edge.mtmvis;

import java.util.Arrays;

/** The recent readings of one stream, in order. Its arrays grow to fit a window, and are then reused. */
final class Track {
    /** Whole microseconds, which a double holds exactly. */
    double[] timeUs = new double[256];

    float[] xyz = new float[3 * 256];
    int size;
    /** Counts the changes that outdate samples made before, such as a reading that did not come last. */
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

    void addAll(Track other) {
        for (int i = 0; i < other.size; i++) {
            add(other.timeUs[i], other.xyz[3 * i], other.xyz[3 * i + 1], other.xyz[3 * i + 2]);
        }
    }

    void clear() {
        size = 0;
        edits++;
    }

    boolean endsWith(float x, float y, float z) {
        return xyz[3 * size - 3] == x && xyz[3 * size - 2] == y && xyz[3 * size - 1] == z;
    }

    double firstUs() {
        return size == 0 ? Double.POSITIVE_INFINITY : timeUs[0];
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
