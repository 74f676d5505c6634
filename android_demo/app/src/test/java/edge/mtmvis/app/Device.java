package edge.mtmvis.app;

import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.app.Activity;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.hardware.Sensor;
import android.hardware.SensorManager;
import android.os.Looper;
import android.view.View;
import edge.mtmvis.Bundle;
import edge.mtmvis.testing.Project;
import edge.mtmvis.testing.Project.Reading;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.rules.ExternalResource;
import org.robolectric.Robolectric;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ServiceController;
import org.robolectric.shadows.SensorBuilder;
import org.robolectric.shadows.SensorEventBuilder;
import org.robolectric.shadows.ShadowSensorManager;
import org.robolectric.shadows.ShadowSystemClock;
import org.robolectric.util.ReflectionHelpers;

/** A simulated device, whose clock moves with its readings. */
final class Device extends ExternalResource {
    final App app = (App) RuntimeEnvironment.getApplication();
    final SensorManager manager = app.getSystemService(SensorManager.class);
    final ShadowSensorManager sensors = shadowOf(manager);
    private final long morningMs = new GregorianCalendar(2027, Calendar.MARCH, 1, 9, 0).getTimeInMillis();
    private volatile long nowNs = 1_000_000_000;
    private Hub hub;

    Device with(int... types) {
        for (int type : types) {
            sensors.addSensor(SensorBuilder.newBuilder().setType(type).build());
        }
        return this;
    }

    Device withMotionSensors() {
        return with(Sensor.TYPE_ACCELEROMETER, Sensor.TYPE_GYROSCOPE);
    }

    Device withTouchscreen(boolean has) {
        shadowOf(app.getPackageManager()).setSystemFeature(PackageManager.FEATURE_TOUCHSCREEN, has);
        return this;
    }

    Device withPermissions() {
        shadowOf(app)
                .grantPermissions("android.permission.ACTIVITY_RECOGNITION", "android.permission.POST_NOTIFICATIONS");
        return this;
    }

    Device withBundle(File folder) throws IOException {
        Bundle.read(folder).write(new File(app.getNoBackupFilesDir(), "bundle"));
        return this;
    }

    Hub hub() {
        if (hub == null) {
            hub = App.hub(app);
            hub.clock = () -> morningMs + nowNs / 1_000_000;
            hub.post(() -> hub.timeline.load(hub.clock.getAsLong())); // Its first load may have had the real clock.
        }
        return hub;
    }

    void settle() {
        for (int i = 0; i < 3; i++) {
            shadowOf(hub().worker.getLooper()).idle();
            shadowOf(Looper.getMainLooper()).idle();
        }
    }

    void passSeconds(int seconds) {
        ShadowSystemClock.advanceBy(Duration.ofSeconds(seconds));
        settle();
    }

    void await(BooleanSupplier condition) throws InterruptedException {
        long deadline = System.nanoTime() + 240_000_000_000L;
        for (settle(); !condition.getAsBoolean(); settle()) {
            assertTrue("Still waiting, with the notice: " + hub.notice, System.nanoTime() < deadline);
            Thread.sleep(50);
        }
    }

    /** Sends sensor events, on the thread that the app asked for. */
    void move(String activity, int fromS, int toS) throws Exception {
        List<Reading> readings = Project.motion(activity, fromS, toS);
        settle();
        hub.worker.post(() -> {
            for (Reading r : readings) {
                boolean acc = r.sensor().equals("acc");
                Sensor sensor = manager.getDefaultSensor(acc ? Sensor.TYPE_ACCELEROMETER : Sensor.TYPE_GYROSCOPE);
                nowNs += acc ? 20_000_000 : 0;
                if (sensor != null) {
                    sensors.sendSensorEventToListeners(
                            SensorEventBuilder.newBuilder(sensor, new float[] {r.x(), r.y(), r.z()})
                                    .setTimestamp(nowNs)
                                    .build());
                }
            }
        });
        settle();
    }

    /** Starts the service, as Android does for an intent or, with null, after the process has died. */
    ServiceController<SensingService> service(Intent intent) {
        ServiceController<SensingService> service =
                Robolectric.buildService(SensingService.class).create();
        service.get().onStartCommand(intent, 0, 1);
        settle();
        return service;
    }

    /** Ends the process, with no chance to save anything. */
    void kill() {
        if (hub != null) {
            hub.worker.getLooper().quit();
            if (hub.uploader != null) {
                hub.uploader.close();
            }
        }
        List.copyOf(sensors.getListeners()).forEach(manager::unregisterListener);
        ReflectionHelpers.setField(app, "hub", hub = null);
    }

    @Override
    protected void after() {
        kill();
    }

    void screenshot(Activity activity, String name) throws IOException {
        passSeconds(1);
        View view = activity.getWindow().getDecorView();
        view.jumpDrawablesToCurrentState();
        Bitmap bitmap = Bitmap.createBitmap(view.getWidth(), view.getHeight(), Bitmap.Config.ARGB_8888);
        view.draw(new Canvas(bitmap));
        var file = new File(Project.ROOT, "android_demo/build/screenshots/android-" + name + ".png");
        file.getParentFile().mkdirs();
        try (var out = new FileOutputStream(file)) {
            assertTrue(bitmap.compress(Bitmap.CompressFormat.PNG, 100, out));
        }
    }
}
