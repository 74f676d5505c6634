package edge.mtmvis.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import edge.mtmvis.testing.Project;
import java.io.File;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.Test;

public class EventsTest extends PhoneCase {
    @Test
    public void anEventIsShownForAWhileAndCountedAcrossARestart() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(Project.bundleWithEvent("jogging"));
        open(null);
        device.move("walking", 0, 10);
        for (int count = 1; count <= 2; count++) {
            device.move("jogging", 0, 6);
            int second = 0;
            while (second < 8 && !text(R.id.detail).equals("Today: " + count)) {
                device.move("walking", second, ++second);
            }
            assertEquals(List.of("jogging", "Today: " + count), List.of(text(R.id.headline), text(R.id.detail)));
            device.move("walking", second, 20);
            assertEquals("walking", text(R.id.headline));
        }
        restart();
        assertTrue(text(R.id.totals), text(R.id.totals).contains("jogging × 2"));
    }

    @Test
    public void theTallyForgetsNamesAndStartsAgainEachDay() throws Exception {
        var file = new File(Project.scratch(), "tally");
        var tally = new Tally(file);
        for (String label : List.of("1 2", "fall", "1 2")) {
            tally.add(0, label);
        }
        tally.forget("fall"::equals);
        assertFalse(Files.readString(file.toPath()).contains("fall"));
        var again = new Tally(file);
        again.load();
        assertEquals(Map.of("1 2", 2), again.counts(0));
        assertEquals(Map.of(), again.counts(86_400_000));
    }
}
