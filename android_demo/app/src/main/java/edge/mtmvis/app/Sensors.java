package edge.mtmvis.app;

import android.content.Context;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener;
import android.hardware.SensorManager;
import android.os.Handler;
import android.os.PowerManager;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The device's motion sensors, by the names that bundles use. */
final class Sensors implements SensorEventListener {
    interface Listener {
        /** {@code sensor} is a place in the list that {@link #start} got. */
        void onReading(int sensor, long timeNs, float x, float y, float z);
    }

    /** 50 Hz, the most that a model takes. A slower one gets it too, so that the library can filter. */
    private static final int PERIOD_US = 20_000;
    /** Readings may wait this long in hardware. It is well under the 2 s after which a sensor counts as absent. */
    private static final int BATCH_US = 500_000;

    private static final Map<String, Integer> TYPES = Map.of(
            "acc", Sensor.TYPE_ACCELEROMETER,
            "gyro", Sensor.TYPE_GYROSCOPE,
            "mag", Sensor.TYPE_MAGNETIC_FIELD,
            "gravity", Sensor.TYPE_GRAVITY,
            "linear_acc", Sensor.TYPE_LINEAR_ACCELERATION);

    private final SensorManager manager;
    private final PowerManager.WakeLock awake;
    private final Handler thread;
    private final Listener listener;
    private final List<Sensor> active = new ArrayList<>();

    Sensors(Context context, Handler thread, Listener listener) {
        this.thread = thread;
        this.listener = listener;
        manager = context.getSystemService(SensorManager.class);
        awake = context.getSystemService(PowerManager.class)
                .newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "mtmvis:sensing");
        awake.setReferenceCounted(false);
    }

    boolean has(String name) {
        return TYPES.containsKey(name) && manager.getDefaultSensor(TYPES.get(name)) != null;
    }

    void start(List<String> names) {
        for (String name : names) {
            Sensor sensor = manager.getDefaultSensor(TYPES.get(name));
            active.add(sensor);
            manager.registerListener(this, sensor, PERIOD_US, BATCH_US, thread);
        }
        awake.acquire(); // These sensors do not wake the device.
    }

    void stop() {
        manager.unregisterListener(this);
        active.clear();
        awake.release();
    }

    @Override
    public void onSensorChanged(SensorEvent event) {
        int sensor = active.indexOf(event.sensor);
        if (sensor >= 0) {
            listener.onReading(sensor, event.timestamp, event.values[0], event.values[1], event.values[2]);
        }
    }

    @Override
    public void onAccuracyChanged(Sensor sensor, int accuracy) {}
}
