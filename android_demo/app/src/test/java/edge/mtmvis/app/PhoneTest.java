package edge.mtmvis.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.app.Activity;
import android.app.AlertDialog;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.hardware.Sensor;
import android.net.Uri;
import android.widget.AutoCompleteTextView;
import edge.mtmvis.Prediction;
import edge.mtmvis.testing.FineTuner;
import edge.mtmvis.testing.Project;
import java.io.File;
import java.nio.file.Files;
import java.util.List;
import org.junit.Test;
import org.robolectric.Robolectric;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;
import org.robolectric.shadows.ShadowAlertDialog;
import org.robolectric.shadows.ShadowPowerManager;

public class PhoneTest extends PhoneCase {
    @Test
    public void pairTeachOfflineRestartAndSeeTheNewModel() throws Exception {
        device.withMotionSensors().withPermissions();
        var server = new FineTuner(false);
        try {
            server.start();
            String link = server.link("wearer");
            open(link);
            answer(AlertDialog.BUTTON_NEGATIVE);
            assertEquals(List.of("No model", "Not paired"), List.of(text(R.id.headline), text(R.id.server)));
            screen.newIntent(new Intent(Intent.ACTION_VIEW, Uri.parse(link)));
            answer(AlertDialog.BUTTON_POSITIVE);
            device.await(() -> text(R.id.model).startsWith("Version 0"));
            device.service(shadowOf(device.app).getNextStartedService());
            device.move("sitting", 0, 70);
            device.move("walking", 0, 80);
            assertEquals("walking", text(R.id.headline));

            server.stop();
            record("brushing teeth", "brushing", 48);
            press(R.id.record);
            press(R.id.upload);
            device.await(() -> text(R.id.notice).contains("will try again"));
            restart();
            assertEquals("Uploads waiting: 1", text(R.id.server));
            server.start();
            device.await(() -> text(R.id.model).startsWith("Version 1")
                    && text(R.id.notice).startsWith("Learned"));
            device.move("jogging", 0, 40);
            device.move("brushing", 50, 80);
            assertEquals("brushing teeth", text(R.id.headline));
            device.screenshot(screen.get(), "phone");

            record("sitting", "brushing", 48); // It contradicts what this wearer taught.
            press(R.id.record);
            press(R.id.upload);
            device.await(() -> find(R.id.force).isShown());
            press(R.id.force);
            device.await(() -> text(R.id.model).startsWith("Version 2"));
        } finally {
            server.stop();
        }
    }

    private void sensesWithTheScreenOffUntilPaused() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(Project.BUNDLE);
        open(null);
        var service = device.service(shadowOf(device.app).getNextStartedService());
        var notification = shadowOf(service.get()).getLastForegroundNotification();
        screen.pause().stop();
        device.passSeconds(10);
        device.move("jogging", 0, 40);
        assertTrue(ShadowPowerManager.getLatestWakeLock().isHeld());
        screen.restart().resume();
        device.settle();
        assertEquals("jogging", text(R.id.headline));
        assertTrue(text(R.id.detail), text(R.id.detail).matches("\\d\\d% confident"));
        assertTrue(text(R.id.totals), text(R.id.totals).matches("■ jogging 00:3\\d"));

        service.get()
                .onStartCommand(shadowOf(notification.actions[0].actionIntent).getSavedIntent(), 0, 2);
        device.settle();
        assertEquals("Paused", text(R.id.headline));
        assertTrue(shadowOf(service.get()).isStoppedBySelf()
                && device.sensors.getListeners().isEmpty());
        assertFalse(ShadowPowerManager.getLatestWakeLock().isHeld());
        service.destroy();
        press(R.id.pause);
        assertNotNull(shadowOf(device.app).getNextStartedService());
    }

    @Test
    public void theServiceOnACurrentAndroid() throws Exception {
        sensesWithTheScreenOffUntilPaused();
    }

    @Test
    @Config(sdk = 24)
    @GraphicsMode(GraphicsMode.Mode.LEGACY)
    public void theServiceOnTheOldestAndroid() throws Exception {
        sensesWithTheScreenOffUntilPaused();
    }

    @Test
    public void withPermissionsRefusedItSensesWhileItIsOpen() throws Exception {
        device.withMotionSensors().withBundle(Project.BUNDLE);
        open(null);
        String[] asked = shadowOf(screen.get()).getLastRequestedPermission().requestedPermissions;
        screen.get().onRequestPermissionsResult(0, asked, new int[] {-1, -1});
        device.move("walking", 0, 10);
        assertEquals("walking", text(R.id.headline));
        assertTrue(text(R.id.warning).contains("only while the app is open"));
        assertNull(shadowOf(device.app).getNextStartedService());
        screen.pause().stop();
        device.passSeconds(10);
        assertTrue(device.sensors.getListeners().isEmpty());
    }

    @Test
    public void aServiceThatAndroidRefusesStopsQuietly() {
        SensingService service =
                Robolectric.buildService(SensingService.class).create().get();
        shadowOf(service).setThrowInStartForeground(new SecurityException("The permission was withdrawn."));
        service.onStartCommand(null, 0, 1);
        assertTrue(shadowOf(service).isStoppedBySelf() && !device.hub().inService);
    }

    @Test
    public void missingSensorsAreNamedAndTheOthersGoOn() throws Exception {
        device.withBundle(Project.BUNDLE).withPermissions();
        open(null);
        assertEquals("No sensor", text(R.id.headline));
        device.with(Sensor.TYPE_ACCELEROMETER);
        restart();
        device.move("jogging", 0, 4);
        assertEquals(List.of("jogging", "This device has no gyro."), List.of(text(R.id.headline), text(R.id.warning)));

        press(R.id.view);
        shadowOf(ShadowAlertDialog.getLatestAlertDialog()).clickOnItem(1);
        device.settle();
        restart();
        device.move("jogging", 0, 4);
        assertEquals(List.of("View: watch", ""), List.of(text(R.id.view), text(R.id.warning)));
        assertEquals(1, device.hub().latest.present()[2], 0);
    }

    @Test
    public void aRecordingAndTheTimelineSurviveRotationAndProcessDeath() throws Exception {
        device.withMotionSensors().withBundle(Project.BUNDLE);
        open(null);
        record("rowing", "rowing", 25);
        RuntimeEnvironment.setQualifiers("+land");
        screen.configurationChange();
        device.passSeconds(10);
        device.move("rowing", 25, 45);
        assertEquals("Recording 00:39", text(R.id.recording));

        device.kill();
        screen.pause().stop();
        device.withPermissions().hub();
        device.service(null);
        device.move("walking", 0, 10);
        open(null);
        assertEquals(List.of("walking", "rowing, 00:40"), List.of(text(R.id.headline), text(R.id.recording)));
        assertTrue(text(R.id.totals), text(R.id.totals).startsWith("■ rowing 00:3"));
        record("walking", "walking", 1);
        assertTrue(text(R.id.notice).startsWith("First upload, save or discard"));
        press(R.id.upload);
        assertEquals("Pair with a server first.", text(R.id.notice));
    }

    @Test
    public void withNoModelItRecordsForTraining() throws Exception {
        device.withMotionSensors().withPermissions();
        open("mtmvis://pair?server=ftp://127.0.0.1");
        assertTrue(text(R.id.notice).startsWith("The server must be a URL"));
        record("walking", "walking", 9);
        press(R.id.record);
        assertTrue(text(R.id.notice).startsWith("Too short"));
        record("eating, seated", "sitting", 18);
        press(R.id.record);
        assertTrue(device.sensors.getListeners().isEmpty());
        press(R.id.save);
        var file = new File(Project.scratch(), "a.csv");
        Intent picker = shadowOf(screen.get()).getNextStartedActivityForResult().intent;
        shadowOf(screen.get()).receiveResult(picker, Activity.RESULT_OK, new Intent().setData(Uri.fromFile(file)));
        device.settle();
        List<String> rows = Files.readAllLines(file.toPath());
        assertEquals(1 + 1000, rows.size());
        assertTrue(
                rows.get(1),
                rows.get(1).matches("\"wearer-\\w+\",\"recording-.*\",phone,acc,\\d+,.*,\"eating, seated\""));
    }

    @Test
    public void noneOfTheseIsOfferedAndIsNeverAnActivity() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(Project.BUNDLE);
        open(null);
        device.move("brushing", 0, 20);
        assertEquals(Prediction.UNKNOWN, device.hub().latest.label());
        assertEquals(List.of("None of these", "Nothing yet"), List.of(text(R.id.headline), text(R.id.totals)));
        assertEquals(
                "None of these",
                ((AutoCompleteTextView) find(R.id.label)).getAdapter().getItem(4));
        for (String typed : List.of("None of these", "UNKNOWN ")) {
            record(typed, "brushing", 18);
            press(R.id.record);
            assertEquals("None of these, 00:10", text(R.id.recording));
            assertEquals(Prediction.UNKNOWN, device.hub().recorder.recording().label);
            press(R.id.discard);
        }
    }

    @Test
    public void aWatchTakesAWatchsView() throws Exception {
        shadowOf(device.app.getPackageManager()).setSystemFeature(PackageManager.FEATURE_WATCH, true);
        device.withMotionSensors().withBundle(Project.BUNDLE);
        open(null);
        assertEquals("View: watch", text(R.id.view));
        assertEquals("left_wrist", Views.guess(device.app, List.of("phone", "upperarm", "left_wrist")));
        assertEquals("watch", Views.guess(device.app, List.of()));
    }

    @Test
    public void sensingGoesOnAfterARebootUnlessItWasPaused() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(Project.BUNDLE);
        for (boolean paused : List.of(true, false)) {
            Hub before = device.hub();
            before.post(() -> before.setPaused(paused));
            device.settle();
            device.kill();
            device.app.sendBroadcast(new Intent(Intent.ACTION_BOOT_COMPLETED));
            device.settle();
            assertEquals(paused, shadowOf(device.app).getNextStartedService() == null);
        }
    }

    @Test
    public void aDamagedBundleIsNamed() throws Exception {
        device.withMotionSensors().withBundle(Project.BUNDLE);
        Files.write(new File(device.app.getNoBackupFilesDir(), "bundle/model.onnx").toPath(), new byte[9]);
        open(null);
        assertEquals("No model", text(R.id.headline));
        assertTrue(text(R.id.notice).startsWith("model.onnx is damaged"));
    }

    @Test
    public void aModelWithRoutinesShowsThemAndOffersNoUpload() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(new File(Project.VECTORS, "routines/bundle"));
        open(null);
        record("walking", "walking", 20);
        press(R.id.record);
        assertTrue(device.hub().manifest.routines.contains(text(R.id.detail).replaceAll(".* · ", "")));
        assertTrue(find(R.id.save).isShown() && !find(R.id.upload).isShown());
    }
}
