package edge.mtmvis.app;

import android.content.Context;
import android.graphics.Canvas;
import android.graphics.Color;
import android.graphics.Paint;
import android.text.format.DateUtils;
import android.util.AttributeSet;
import android.view.View;
import edge.mtmvis.Prediction;
import java.util.List;

/** Today's activities as a band of colours, from the first to the latest. */
public final class TimelineView extends View {
    private final Paint paint = new Paint();
    private List<Timeline.Span> spans = List.of();
    private List<String> labels = List.of();

    public TimelineView(Context context, AttributeSet attributes) {
        super(context, attributes);
        paint.setTextSize(12 * getResources().getDisplayMetrics().density);
    }

    /** Hues a golden angle apart stay distinct however many activities there are. */
    static int colour(String label, List<String> labels) {
        int place = Prediction.isUnknown(label) ? -1 : labels.indexOf(label);
        return place < 0 ? Color.GRAY : Color.HSVToColor(new float[] {(20 + 137.5f * place) % 360, 0.75f, 0.75f});
    }

    void show(List<Timeline.Span> today, List<String> known) {
        spans = today;
        labels = known;
        invalidate();
    }

    @Override
    protected void onDraw(Canvas canvas) {
        float bottom = getHeight() - 1.6f * paint.getTextSize();
        paint.setColor(0x22888888);
        canvas.drawRect(0, 0, getWidth(), bottom, paint);
        if (spans.isEmpty()) {
            return;
        }
        long startMs = spans.get(0).startMs(),
                endMs = spans.get(spans.size() - 1).endMs();
        // A day has more spans than the band has pixels, so each pixel takes the span at its middle.
        for (int x = 0, i = 0; x < getWidth(); x++) {
            long timeMs = startMs + (2L * x + 1) * (endMs - startMs) / (2L * getWidth());
            while (spans.get(i).endMs() < timeMs) {
                i++;
            }
            if (spans.get(i).startMs() <= timeMs) {
                paint.setColor(colour(spans.get(i).label(), labels));
                canvas.drawRect(x, 0, x + 1, bottom, paint);
            }
        }
        paint.setColor(Color.DKGRAY);
        drawTime(canvas, startMs, 0, Paint.Align.LEFT);
        drawTime(canvas, endMs, getWidth(), Paint.Align.RIGHT);
    }

    private void drawTime(Canvas canvas, long timeMs, int x, Paint.Align side) {
        paint.setTextAlign(side);
        String time = DateUtils.formatDateTime(getContext(), timeMs, DateUtils.FORMAT_SHOW_TIME);
        canvas.drawText(time, x, getHeight() - paint.descent(), paint);
    }
}
