package edge.mtmvis.app;

import android.app.AlertDialog;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.net.Uri;
import android.os.Bundle;
import android.text.InputType;
import android.text.SpannableStringBuilder;
import android.text.style.ForegroundColorSpan;
import android.view.View;
import android.widget.ArrayAdapter;
import android.widget.AutoCompleteTextView;
import android.widget.EditText;
import android.widget.TextView;
import edge.mtmvis.Manifest;
import edge.mtmvis.Pairing;
import edge.mtmvis.Stage;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The live activity, today's timeline, teaching and settings, on one page. */
public final class PhoneActivity extends Screen {
    private static final int SAVE = 1;

    private AutoCompleteTextView label;
    private List<String> labels = List.of();
    private AlertDialog dialog;
    /** A link that waits for the wearer's yes or no. */
    private String link;

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        if (GlassActivity.suits(this)) {
            startActivity(new Intent(this, GlassActivity.class));
            finish();
            return;
        }
        setContentView(R.layout.phone);
        label = (AutoCompleteTextView) find(R.id.label);
        label.setOnClickListener(view -> label.showDropDown());
        on(R.id.record, () -> {
            String typed = label.getText().toString();
            hub.post(hub.recorder.running() ? hub::stopRecording : () -> hub.record(typed));
        });
        on(R.id.upload, () -> hub.post(hub::upload));
        on(R.id.save, this::chooseFile);
        on(R.id.discard, () -> hub.post(hub.recorder::discard));
        on(R.id.force, () -> hub.post(() -> hub.paired().force()));
        on(R.id.drop, () -> hub.post(() -> hub.paired().dropRefused()));
        on(R.id.update, () -> hub.post(() -> hub.paired().update()));
        on(R.id.pair, () -> ask(R.string.pair_title, "", text -> hub.post(() -> pair(Pairing.fromLink(text)))));
        on(R.id.move, this::move);
        on(R.id.view, this::chooseView);
        on(R.id.wearer, () -> ask(R.string.wearer_title, hub.settings.get(Settings.WEARER), this::nameWearer));
        on(R.id.pause, this::togglePause);
        on(R.id.glass, () -> startActivity(new Intent(this, GlassActivity.class)));
        boolean fromRecents = (getIntent().getFlags() & Intent.FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY) != 0;
        confirm(
                saved != null
                        ? saved.getString("link")
                        : fromRecents ? null : getIntent().getDataString());
    }

    @Override
    protected void onNewIntent(Intent intent) {
        super.onNewIntent(intent);
        confirm(intent.getDataString());
    }

    @Override
    protected void onSaveInstanceState(Bundle out) {
        super.onSaveInstanceState(out);
        out.putString("link", link);
    }

    @Override
    protected void onDestroy() {
        open(null);
        super.onDestroy();
    }

    /** Any page or app can open a link, so the wearer sees the server first. */
    private void confirm(String offered) {
        if (offered == null) {
            return;
        }
        try {
            Pairing pairing = Pairing.fromLink(offered);
            link = offered;
            open(new AlertDialog.Builder(this)
                    .setMessage(getString(R.string.pair_confirm, pairing.server()))
                    .setCancelable(false)
                    .setNegativeButton(android.R.string.cancel, (from, button) -> link = null)
                    .setPositiveButton(R.string.pair, (from, button) -> {
                        link = null;
                        hub.post(() -> pair(pairing));
                    }));
        } catch (IllegalArgumentException bad) {
            hub.post(() -> hub.notice = bad.getMessage());
        }
    }

    /** On the hub's worker. Another person's link erases the last wearer's data, so the app asks first. */
    private void pair(Pairing pairing) throws IOException {
        if (!hub.changesWearer(pairing, null)) {
            hub.pair(pairing);
            return;
        }
        int question = hub.hasUnsent() ? R.string.hand_over_unsent : R.string.hand_over;
        runOnUiThread(() -> {
            if (!isDestroyed()) {
                open(new AlertDialog.Builder(this)
                        .setMessage(question)
                        .setNegativeButton(android.R.string.cancel, null)
                        .setPositiveButton(R.string.erase, (from, button) -> hub.post(() -> hub.pair(pairing))));
            }
        });
    }

    private void open(AlertDialog.Builder next) {
        if (dialog != null) {
            dialog.dismiss();
        }
        dialog = next == null ? null : next.show();
    }

    private void ask(int title, String text, Consumer<String> answer) {
        var field = new EditText(this);
        field.setId(android.R.id.edit);
        // The keyboard must not learn a token.
        field.setInputType(InputType.TYPE_CLASS_TEXT | InputType.TYPE_TEXT_VARIATION_VISIBLE_PASSWORD);
        field.setText(text);
        open(new AlertDialog.Builder(this)
                .setMessage(title)
                .setView(field)
                .setNegativeButton(android.R.string.cancel, null)
                .setPositiveButton(
                        android.R.string.ok,
                        (from, button) -> answer.accept(field.getText().toString())));
    }

    private void nameWearer(String name) {
        hub.post(() -> hub.settings.put(Settings.WEARER, Stage.checkedName(name)));
    }

    private void chooseView() {
        Consumer<String> choose = name -> hub.post(() -> hub.setView(name));
        if (hub.manifest == null) {
            ask(R.string.view_title, hub.view, choose);
            return;
        }
        String[] views = hub.manifest.layout.views().toArray(new String[0]);
        open(new AlertDialog.Builder(this)
                .setTitle(R.string.view_title)
                .setItems(views, (from, place) -> choose.accept(views[place])));
    }

    private void chooseFile() {
        var intent = new Intent(Intent.ACTION_CREATE_DOCUMENT)
                .addCategory(Intent.CATEGORY_OPENABLE)
                .setType("text/csv");
        try {
            startActivityForResult(intent.putExtra(Intent.EXTRA_TITLE, hub.recordingName() + ".csv"), SAVE);
        } catch (ActivityNotFoundException noPicker) {
            saveForAdb();
        }
    }

    @Override
    protected void onActivityResult(int request, int result, Intent data) {
        if (request == SAVE && result == RESULT_OK && data != null && data.getData() != null) {
            Uri file = data.getData();
            hub.post(() -> {
                OutputStream out = getContentResolver().openOutputStream(file, "wt");
                if (out == null) {
                    throw new IOException(getString(R.string.no_storage));
                }
                hub.writeCsv(out);
                hub.saved(hub.recordingName());
            });
        }
    }

    @Override
    void draw() {
        Lines live = live();
        put(R.id.headline, live.headline());
        ((TextView) find(R.id.detail)).setText(live.detail());
        put(R.id.warning, warning());
        put(R.id.notice, hub.notice);
        put(R.id.model, model());
        put(R.id.server, server());
        put(R.id.move, hub.uploader == null ? "" : getString(moveOrForce()));
        put(R.id.view, getString(R.string.view, hub.view));
        put(R.id.wearer, getString(R.string.wearer, hub.settings.get(Settings.WEARER)));
        put(R.id.pause, getString(pauseOrResume()));
        find(R.id.refused).setVisibility(hasRefused() ? View.VISIBLE : View.GONE);
        drawTeaching();
        drawToday();
    }

    private void drawTeaching() {
        Manifest manifest = hub.manifest;
        List<String> teachable = teachable();
        if (!teachable.equals(labels)) {
            labels = teachable;
            var offered = new ArrayList<>(labels);
            offered.replaceAll(this::shown);
            label.setAdapter(new ArrayAdapter<>(this, android.R.layout.simple_dropdown_item_1line, offered));
        }
        Recorder.State recording = hub.recorder.state;
        boolean running = recording != null && recording.running();
        label.setEnabled(!running);
        label.setKeepScreenOn(running && !hub.inService);
        put(R.id.record, getString(running ? R.string.stop : R.string.record));
        put(R.id.recording, recording == null ? "" : describe(recording));
        find(R.id.recorded).setVisibility(recording == null || running ? View.GONE : View.VISIBLE);
        find(R.id.upload).setVisibility(manifest != null && manifest.canUpload() ? View.VISIBLE : View.GONE);
    }

    private void drawToday() {
        long nowMs = hub.clock.getAsLong();
        ((TimelineView) find(R.id.timeline)).show(hub.timeline.spans(nowMs), labels);
        var text = new SpannableStringBuilder();
        for (Lines total : totals()) {
            text.append(text.length() == 0 ? "" : "\n")
                    .append("■ ", new ForegroundColorSpan(TimelineView.colour(total.headline(), labels)), 0)
                    .append(getString(R.string.total, total.headline(), total.detail()));
        }
        ((TextView) find(R.id.totals)).setText(text.length() == 0 ? getString(R.string.nothing_today) : text);
    }

    private View find(int id) {
        return findViewById(id);
    }

    private void on(int id, Runnable action) {
        find(id).setOnClickListener(view -> action.run());
    }

    /** Only a change is set, so that a screen reader does not repeat itself. */
    private void put(int id, String text) {
        var view = (TextView) find(id);
        if (!text.contentEquals(view.getText())) {
            view.setText(text);
        }
        view.setVisibility(text.isEmpty() ? View.GONE : View.VISIBLE);
    }
}
