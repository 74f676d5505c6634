package edge.mtmvis.app;

import android.content.Context;
import android.content.pm.PackageManager;
import android.os.Build;
import android.os.Bundle;
import android.view.InputDevice;
import android.view.KeyEvent;
import android.view.MotionEvent;
import android.view.ViewConfiguration;
import java.util.List;

/** One large line at a glance. Glass's touchpad arrives as motion events, and other displays send D-pad keys. */
public final class GlassActivity extends Screen {
    CardView view;
    private Cards cards;
    private float downX, downY;

    /** Whether this device cannot work the phone's screen. */
    static boolean suits(Context context) {
        return Build.MODEL.startsWith("Glass")
                || !context.getPackageManager().hasSystemFeature(PackageManager.FEATURE_TOUCHSCREEN);
    }

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        cards = new Cards(this);
        view = new CardView(this);
        view.setOnClickListener(clicked -> act(cards::choose)); // For a screen reader; touches never reach it.
        view.setFocusable(false);
        setContentView(view);
    }

    @Override
    void draw() {
        List<Cards.Card> row = cards.row();
        view.show(row.get(cards.place()), hub.notice.isEmpty() ? warning() : hub.notice, cards.place(), row.size());
        view.setKeepScreenOn(hub.recorder.running());
    }

    /** The wearer has seen the notice, so the next move clears it. */
    private boolean act(Runnable move) {
        hub.notice = "";
        move.run();
        draw();
        return true;
    }

    private void back() {
        if (!cards.back()) {
            finish();
        }
    }

    @Override
    public boolean onKeyDown(int key, KeyEvent event) {
        boolean first = event.getRepeatCount() == 0;
        return switch (key) {
            case KeyEvent.KEYCODE_DPAD_RIGHT, KeyEvent.KEYCODE_DPAD_DOWN -> act(() -> cards.move(1));
            case KeyEvent.KEYCODE_DPAD_LEFT, KeyEvent.KEYCODE_DPAD_UP -> act(() -> cards.move(-1));
            case KeyEvent.KEYCODE_DPAD_CENTER, KeyEvent.KEYCODE_ENTER -> !first || act(cards::choose);
            case KeyEvent.KEYCODE_BACK, KeyEvent.KEYCODE_ESCAPE -> !first || act(this::back);
            default -> super.onKeyDown(key, event);
        };
    }

    @Override
    public boolean dispatchGenericMotionEvent(MotionEvent event) {
        boolean pad = event.isFromSource(InputDevice.SOURCE_TOUCHPAD);
        return pad ? dispatchTouchEvent(event) : super.dispatchGenericMotionEvent(event);
    }

    @Override
    public boolean dispatchTouchEvent(MotionEvent event) {
        if (event.getActionMasked() == MotionEvent.ACTION_DOWN) {
            downX = event.getX();
            downY = event.getY();
        } else if (event.getActionMasked() == MotionEvent.ACTION_UP) {
            float dx = event.getX() - downX, dy = event.getY() - downY;
            float tapPx = 2 * ViewConfiguration.get(this).getScaledTouchSlop();
            switch (Gesture.of(dx, dy, event.getEventTime() - event.getDownTime(), tapPx)) {
                case TAP -> act(cards::choose);
                case FORWARD -> act(() -> cards.move(1));
                case BACKWARD -> act(() -> cards.move(-1));
                case DOWN -> act(this::back);
                case NONE -> {}
            }
        }
        return true;
    }
}
