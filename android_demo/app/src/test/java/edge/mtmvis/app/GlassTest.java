package edge.mtmvis.app;

import static android.view.KeyEvent.KEYCODE_BACK;
import static android.view.KeyEvent.KEYCODE_DPAD_CENTER;
import static android.view.KeyEvent.KEYCODE_DPAD_LEFT;
import static android.view.KeyEvent.KEYCODE_DPAD_RIGHT;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.view.InputDevice;
import android.view.KeyEvent;
import android.view.MotionEvent;
import edge.mtmvis.Pairing;
import edge.mtmvis.testing.FineTuner;
import edge.mtmvis.testing.Project;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;

/** On Glass Enterprise Edition 2's Android and display. */
@RunWith(Runner.class)
@Config(sdk = 27, qualifiers = "w640dp-h360dp-land-mdpi")
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public class GlassTest {
    @Rule
    public final Device device = new Device().withMotionSensors().withTouchscreen(false);

    private GlassActivity glass;

    @Before
    public void open() throws Exception {
        device.withBundle(Project.BUNDLE).hub();
        glass = Robolectric.buildActivity(GlassActivity.class).setup().get();
        device.settle();
    }

    private void key(int code) {
        glass.dispatchKeyEvent(new KeyEvent(KeyEvent.ACTION_DOWN, code));
        glass.dispatchKeyEvent(new KeyEvent(KeyEvent.ACTION_UP, code));
        device.settle();
    }

    private void swipe(int source, float dx, float dy) {
        swipe(source, dx, dy, 200);
    }

    private void swipe(int source, float dx, float dy, long ms) {
        for (int action : new int[] {MotionEvent.ACTION_DOWN, MotionEvent.ACTION_UP}) {
            MotionEvent event = MotionEvent.obtain(0, action * ms, action, 300 + action * dx, 100 + action * dy, 0);
            event.setSource(source);
            assertTrue(
                    source == InputDevice.SOURCE_TOUCHPAD
                            ? glass.dispatchGenericMotionEvent(event)
                            : glass.dispatchTouchEvent(event));
        }
        device.settle();
    }

    private void pick(Runnable next, Runnable choose, String... headlines) {
        for (String headline : headlines) {
            for (int moves = 0; !glass.view.headline.equals(headline); moves++) {
                assertTrue("There is no card " + headline, moves < 50);
                next.run();
            }
            choose.run();
        }
    }

    private void pickByKeys(String... headlines) {
        pick(() -> key(KEYCODE_DPAD_RIGHT), () -> key(KEYCODE_DPAD_CENTER), headlines);
    }

    @Test
    public void theLauncherLeadsHereWithNoTouchscreen() {
        PhoneActivity phone =
                Robolectric.buildActivity(PhoneActivity.class).create().get();
        assertEquals(
                GlassActivity.class.getName(),
                shadowOf(phone).getNextStartedActivity().getComponent().getClassName());
    }

    @Test
    public void onlyALongAndQuickStrokeIsASwipe() {
        int pad = InputDevice.SOURCE_TOUCHPAD;
        swipe(pad, -110, 0, 1000);
        assertEquals("Record", glass.view.headline);
        swipe(pad, -60, 0, 50);
        swipe(pad, 0, 90, 50);
        swipe(pad, -110, 0, 1200);
        assertEquals("Record", glass.view.headline);
        swipe(pad, -120, 150, 200); // Less steep than 60 degrees.
        assertEquals("Today", glass.view.headline);
    }

    @Test
    public void teachAnOldActivityByTouchpad() throws Exception {
        String link = "http://127.0.0.1:" + FineTuner.freePort();
        device.hub()
                .post(() -> device.hub()
                        .install(
                                edge.mtmvis.Bundle.read(Project.BUNDLE),
                                new Pairing(link, "0".repeat(16) + "." + "t".repeat(43), ""),
                                null));
        device.move("walking", 0, 10);
        assertEquals("walking", glass.view.headline);
        device.screenshot(glass, "glass");

        int touch = InputDevice.SOURCE_TOUCHSCREEN, pad = InputDevice.SOURCE_TOUCHPAD;
        pick(() -> swipe(touch, -200, 20), () -> swipe(touch, 3, 3), "Record", "rowing");
        device.move("rowing", 0, 2);
        assertEquals("Starts in 4 s", glass.view.headline);
        device.move("rowing", 2, 30);
        device.screenshot(glass, "glass-recording");
        swipe(pad, 0, 0);
        assertEquals("rowing, 00:22", glass.view.detail);
        pick(() -> swipe(pad, 200, 0), () -> swipe(pad, 0, 0), "Upload");
        device.await(() -> glass.view.footer.contains("will try again"));
        assertEquals(1, device.hub().uploader.unfinished);
        swipe(pad, 0, 150);
        assertTrue(glass.isFinishing());
    }

    @Test
    public void nameANewActivityAndSaveItByDpad() throws Exception {
        pickByKeys("Record", "Spell a name", "g", "x", "Erase", "o", "Record");
        device.move("brushing", 0, 20);
        key(KEYCODE_BACK);
        assertTrue(glass.isFinishing() && device.hub().recorder.running());
        glass = Robolectric.buildActivity(GlassActivity.class).setup().get();
        device.settle();
        key(KEYCODE_DPAD_CENTER);
        pickByKeys("Save CSV");
        assertEquals("go, 00:12", glass.view.detail);
        assertEquals(1, glass.getExternalFilesDir(null).list().length);
        pickByKeys("Discard", "Record", "New: activity 1");
        assertEquals("activity 1", device.hub().recorder.state.label());
    }

    @Test
    public void todayTheViewAndPauseByDpad() throws Exception {
        device.move("jogging", 0, 20);
        pickByKeys("Today");
        assertEquals("jogging 00:18", glass.view.headline + " " + glass.view.detail);
        key(KEYCODE_BACK);
        pickByKeys("View: phone", "watch");
        assertEquals("watch", device.hub().view);
        key(KEYCODE_DPAD_LEFT);
        key(KEYCODE_DPAD_CENTER);
        key(KEYCODE_BACK);
        assertEquals("Paused", glass.view.headline);
    }
}
