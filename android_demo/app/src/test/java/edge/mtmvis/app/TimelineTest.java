package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import edge.mtmvis.app.Timeline.Span;
import edge.mtmvis.testing.Project;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Random;
import org.junit.Test;

public class TimelineTest {
    private static final long MIDNIGHT = new GregorianCalendar(2027, Calendar.MARCH, 1).getTimeInMillis();

    @Test
    public void aDayComesBackFromItsFileEvenAfterACutLine() throws IOException {
        var file = new File(Project.scratch(), "timeline");
        var timeline = new Timeline(file);
        var random = new Random(0);
        long now = MIDNIGHT;
        for (int i = 0; i < 5000; i++) {
            now += random.nextInt(100) == 0 ? 60_000 : 1250;
            timeline.add(now - 2500, now, random.nextInt(10) == 0 ? "eating, seated" : "1 2 3");
            if (i == 2500) {
                String cut = "\n" + now + " " + (now + 9000) + " eat";
                Files.write(file.toPath(), cut.getBytes(UTF_8), StandardOpenOption.APPEND);
            }
        }
        timeline.save();
        var again = new Timeline(file);
        again.load(now);
        assertEquals(timeline.spans(now), again.spans(now));
        assertEquals(timeline.totals(now), again.totals(now));
    }

    @Test
    public void midnightStartsAnother() throws IOException {
        var file = new File(Project.scratch(), "timeline");
        var timeline = new Timeline(file);
        timeline.add(MIDNIGHT - 3000, MIDNIGHT - 500, "dancing");
        timeline.add(MIDNIGHT - 1750, MIDNIGHT + 750, "walking");
        assertEquals(List.of(new Span(MIDNIGHT, MIDNIGHT + 750, "walking")), timeline.spans(MIDNIGHT + 750));
        assertEquals(-1, Files.readAllLines(file.toPath()).toString().indexOf("dancing"));
    }
}
