import edge.mtmvis.Recognizer;
import edge.mtmvis.Stream;
import java.io.File;
import java.io.IOException;

/** What verify_minified.py shrinks: it loads a bundle, and prints the labels of 5 s of lying still. */
public final class SmallestApp {
    private SmallestApp() {}

    public static void main(String[] arguments) throws IOException {
        try (var recognizer = Recognizer.load(new File(arguments[0]))) {
            Stream stream = recognizer.stream(window -> System.out.println(recognizer.engine() + " " + window.label()));
            for (int i = 0; i < 250; i++) {
                stream.push(0, i * 20_000_000L, 0, 0, 9.8f);
            }
            stream.flush();
        }
    }
}
