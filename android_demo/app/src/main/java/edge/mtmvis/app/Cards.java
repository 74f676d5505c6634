package edge.mtmvis.app;

import edge.mtmvis.Manifest;
import java.util.ArrayList;
import java.util.List;

/** The Glass screen's rows of cards. Four moves do everything: next, previous, choose and back. */
final class Cards {
    /** {@code action} is null for a card that only shows something. */
    record Card(String headline, String detail, Runnable action) {}

    private enum Row {
        HOME,
        TODAY,
        LABELS,
        LETTERS,
        VIEWS,
        RECORDING,
        RECORDED,
        REFUSED
    }

    private final Screen screen;
    private final Hub hub;
    private Row row = Row.HOME;
    private String spelled = "";
    private int place;

    Cards(Screen screen) {
        this.screen = screen;
        hub = screen.hub;
    }

    int place() {
        return place;
    }

    void move(int step) {
        int count = row().size();
        place = Math.floorMod(place + step, count);
    }

    void choose() {
        Runnable action = row().get(place).action;
        if (action == null) {
            move(1);
        } else {
            action.run();
        }
    }

    /** Returns false if there is nowhere to go back to. */
    boolean back() {
        boolean inside = row != Row.RECORDING && (row != Row.HOME || place != 0);
        if (inside) {
            go(row == Row.LETTERS ? Row.LABELS : Row.HOME);
        }
        return inside;
    }

    private void go(Row next) {
        row = next;
        place = 0;
    }

    /** The cards as they are now. A recording takes the screen, and then leads to what can be done with it. */
    List<Card> row() {
        Recorder.State recording = hub.recorder.state;
        if (recording != null && recording.running()) {
            go(Row.RECORDING);
        } else if (row == Row.RECORDING || (row == Row.RECORDED && recording == null)) {
            go(recording == null ? Row.HOME : Row.RECORDED);
        }
        List<Card> cards =
                switch (row) {
                    case HOME -> home(recording);
                    case TODAY -> today();
                    case LABELS -> labels();
                    case LETTERS -> letters();
                    case VIEWS -> views();
                    case RECORDED -> recorded(recording);
                    case REFUSED ->
                        new ArrayList<>(List.of(
                                doing(
                                        text(R.string.force),
                                        hub.uploader == null ? "" : hub.uploader.reason,
                                        () -> hub.paired().force()),
                                doing(
                                        text(R.string.drop),
                                        "",
                                        () -> hub.paired().dropRefused())));
                    case RECORDING ->
                        List.of(new Card(
                                screen.describe(recording),
                                text(R.string.tap_to_stop, screen.shown(recording.label())),
                                () -> hub.post(hub::stopRecording)));
                };
        if (row != Row.HOME && row != Row.RECORDING) {
            cards.add(new Card(text(R.string.back), "", this::back));
        }
        place = Math.min(place, cards.size() - 1);
        return cards;
    }

    private List<Card> home(Recorder.State recording) {
        Screen.Lines live = screen.live();
        var cards = new ArrayList<Card>();
        cards.add(new Card(live.headline(), live.detail(), null));
        cards.add(opening(text(R.string.record), text(R.string.record_detail), Row.LABELS));
        if (recording != null) {
            cards.add(opening(screen.describe(recording), "", Row.RECORDED));
        }
        if (screen.hasRefused()) {
            cards.add(opening(text(R.string.refused), "", Row.REFUSED));
        }
        cards.add(opening(text(R.string.today), "", Row.TODAY));
        cards.add(new Card(
                text(R.string.update),
                screen.model(),
                () -> hub.post(() -> hub.paired().update())));
        if (hub.uploader != null) {
            cards.add(new Card(text(screen.moveOrForce()), text(R.string.move_detail), screen::move));
        }
        cards.add(opening(text(R.string.view, hub.view), text(R.string.view_title), Row.VIEWS));
        cards.add(new Card(text(screen.pauseOrResume()), "", screen::togglePause));
        return cards;
    }

    private List<Card> today() {
        var cards = new ArrayList<Card>();
        for (Screen.Lines total : screen.totals()) {
            cards.add(new Card(total.headline(), total.detail(), null));
        }
        return cards;
    }

    private List<Card> labels() {
        List<String> known = screen.teachable();
        var cards = new ArrayList<Card>();
        for (String label : known) {
            cards.add(doing(screen.shown(label), text(R.string.record), () -> hub.record(label)));
        }
        int number = 1;
        while (known.contains(text(R.string.numbered_label, number))) {
            number++;
        }
        String fresh = text(R.string.numbered_label, number);
        cards.add(doing(text(R.string.new_label, fresh), text(R.string.record), () -> hub.record(fresh)));
        cards.add(new Card(text(R.string.spell), "", () -> {
            spelled = "";
            go(Row.LETTERS);
        }));
        return cards;
    }

    private List<Card> letters() {
        String name = spelled, shown = name + "_";
        var cards = new ArrayList<Card>();
        for (char letter : text(R.string.alphabet).toCharArray()) {
            cards.add(new Card(String.valueOf(letter), shown, () -> spelled = name + letter));
        }
        cards.add(new Card(text(R.string.space), shown, () -> spelled = name + " "));
        cards.add(new Card(text(R.string.erase), shown, () -> spelled = name.replaceAll(".$", "")));
        cards.add(doing(text(R.string.record), name, () -> hub.record(name)));
        return cards;
    }

    private List<Card> views() {
        Manifest manifest = hub.manifest;
        var cards = new ArrayList<Card>();
        for (String view : manifest == null ? List.of(hub.view) : manifest.layout.views()) {
            cards.add(doing(view, text(R.string.view_title), () -> hub.setView(view)));
        }
        return cards;
    }

    private List<Card> recorded(Recorder.State recording) {
        Manifest manifest = hub.manifest;
        String detail = screen.describe(recording);
        var cards = new ArrayList<Card>();
        if (manifest != null && manifest.canUpload()) {
            cards.add(doing(text(R.string.upload), detail, hub::upload));
        }
        cards.add(new Card(text(R.string.save), detail, screen::saveForAdb));
        cards.add(doing(text(R.string.discard), detail, hub.recorder::discard));
        return cards;
    }

    private Card opening(String headline, String detail, Row next) {
        return new Card(headline, detail, () -> go(next));
    }

    /** It returns to the live card. */
    private Card doing(String headline, String detail, Hub.Task task) {
        return new Card(headline, detail, () -> {
            go(Row.HOME);
            hub.post(task);
        });
    }

    private String text(int id, Object... values) {
        return screen.getString(id, values);
    }
}
