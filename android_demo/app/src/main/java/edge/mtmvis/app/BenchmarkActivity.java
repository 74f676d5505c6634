package edge.mtmvis.app;

import android.os.Process;
import android.util.Log;
import edge.mtmvis.Benchmark;
import edge.mtmvis.Format;
import edge.mtmvis.HostRequest;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import org.json.JSONArray;
import org.json.JSONObject;

/** Times a bundle for {@code edge-mtmvis profile --target adb}, in a process that ends with the request. */
public final class BenchmarkActivity extends HostActivity {
    @Override
    JSONObject answer(HostRequest request, InputStream host) throws Exception {
        JSONObject asked = request.json;
        if (asked.getString("command").equals("engines")) {
            var engines = new JSONArray();
            Format.runnable().forEach(format -> engines.put(format.toString()));
            return new JSONObject().put("engines", engines);
        }
        new Thread(() -> endWith(host), "adb-watch").start();
        return Benchmark.measure(
                request.bundle(),
                Format.valueOf(asked.getString("engine").toUpperCase(Locale.ROOT)),
                asked.getInt("threads"),
                asked.getInt("runs"),
                asked.getInt("paced_windows"),
                Process::getElapsedCpuTime);
    }

    /** A run that the command has given up must not slow the next one. */
    private void endWith(InputStream host) {
        try {
            host.read();
        } catch (IOException gone) {
            Log.i("mtmvis", "The command has gone.");
        }
        done();
    }

    @Override
    void done() {
        super.done();
        Process.killProcess(Process.myPid());
    }
}
