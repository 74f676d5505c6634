package edge.mtmvis.app;

import android.content.Context;
import android.graphics.Canvas;
import android.graphics.Color;
import android.graphics.Paint;
import android.text.TextPaint;
import android.text.TextUtils;
import android.view.View;

/** One card, laid out for 640×360 and scaled to the display. Text shrinks to fit its line. */
final class CardView extends View {
    private static final float WIDTH = 640, HEIGHT = 360, MARGIN = 28;

    private final TextPaint paint = new TextPaint(Paint.ANTI_ALIAS_FLAG);
    String headline = "", detail = "", footer = "";
    private int place, count = 1;

    CardView(Context context) {
        super(context);
        paint.setTextAlign(Paint.Align.CENTER);
    }

    void show(Cards.Card card, String note, int newPlace, int newCount) {
        headline = card.headline();
        detail = card.detail();
        footer = note;
        place = newPlace;
        count = newCount;
        setContentDescription(headline + ". " + detail);
        invalidate();
    }

    @Override
    protected void onDraw(Canvas canvas) {
        float scale = Math.min(getWidth() / WIDTH, getHeight() / HEIGHT);
        canvas.translate((getWidth() - scale * WIDTH) / 2, (getHeight() - scale * HEIGHT) / 2);
        canvas.scale(scale, scale);
        line(canvas, headline, 175, 110, 44, Color.WHITE);
        line(canvas, detail, 245, 38, 24, Color.LTGRAY);
        line(canvas, footer, 315, 26, 18, 0xFFFFD54F);
        paint.setColor(0xFF4DB6AC);
        canvas.drawRect(WIDTH * place / count, HEIGHT - 8, WIDTH * (place + 1) / count, HEIGHT, paint);
    }

    private void line(Canvas canvas, String text, float baseline, float largest, float smallest, int colour) {
        float room = WIDTH - 2 * MARGIN;
        paint.setColor(colour);
        paint.setTextSize(largest);
        paint.setTextSize(
                Math.max(smallest, Math.min(largest, (int) (0.97f * largest * room / paint.measureText(text)))));
        String fitted =
                TextUtils.ellipsize(text, paint, room, TextUtils.TruncateAt.END).toString();
        canvas.drawText(fitted, WIDTH / 2, baseline, paint);
    }
}
