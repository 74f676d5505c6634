package edge.mtmvis.app;

import static org.junit.Assert.assertTrue;

import android.content.Intent;
import android.net.Uri;
import android.view.View;
import android.widget.TextView;
import org.junit.Rule;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;
import org.robolectric.shadows.ShadowAlertDialog;

/** A phone's screen, and what a wearer can do with it. */
@RunWith(Runner.class)
@Config(sdk = 35, qualifiers = "w380dp-h780dp-hdpi")
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public abstract class PhoneCase {
    @Rule
    public final Device device = new Device().withTouchscreen(true);

    ActivityController<PhoneActivity> screen;

    void open(String link) {
        device.hub();
        var intent = new Intent(Intent.ACTION_VIEW, link == null ? null : Uri.parse(link));
        screen = Robolectric.buildActivity(PhoneActivity.class, intent).setup();
        device.settle();
    }

    View find(int id) {
        return screen.get().findViewById(id);
    }

    String text(int id) {
        return ((TextView) find(id)).getText().toString();
    }

    void press(int id) {
        assertTrue(find(id).isShown() && find(id).performClick());
        device.settle();
    }

    void answer(int button) {
        ShadowAlertDialog.getLatestAlertDialog().getButton(button).performClick();
        device.settle();
    }

    void record(String label, String motion, int seconds) throws Exception {
        ((TextView) find(R.id.label)).setText(label);
        press(R.id.record);
        device.move(motion, 0, seconds);
    }

    void restart() {
        device.kill();
        screen.pause().stop();
        open(null);
    }
}
