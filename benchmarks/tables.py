"""The docs' tables, each a function of the lines that the benchmarks printed into benchmarks/results/."""

import json
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
SETS = ("dsads", "wisdm", "classyglass", "realworld", "ucihar")
SHAPES = ("2x125", "7x125", "15x62")
NAMES = {
    "compact": "**`compact`**",
    "descriptors": "Its descriptors alone",
    "aroma": "`aroma`",
    "fcm-pnn": "`fcm-pnn`",
    "paper": "`paper`",
    "tinierhar": "TinierHAR",
    "tinyhar": "TinyHAR",
    "deepconvlstm": "DeepConvLSTM",
    "random forest": "Random forest with its features",
    "forest": "Random forest with its features",
    "tflite": "LiteRT",
    "onnx": "ONNX Runtime",
    "default": "**Default: Fisher penalty and memory**",
    "all-at-once": "All data at once",
    "replay": "Replay of 5% of the raw windows",
    "memory-alone": "Memory alone",
    "adaptive-fisher-alone": "Adaptive Fisher penalty alone",
    "ewc": "EWC",
    "fine-tuning": "Plain fine-tuning",
    "compact-iadm": "Compact IADM",
    "compact-dmtmv": "Compact DMTMV",
    "compact-asm2tv": "Compact ASM2TV",
    "mtis": "MTIS: no view attention",
    "mtmvs": "MTMVS: last layer only",
    "mvis": "MVIS: 1 expert",
    "experts-3": "3 experts",
    "experts-8": "8 experts",
    "single-task": "Its single-task twin",
    "dcnn": "DCNN",
    "topic-model": "Topic model",
    "linear": "Linear, on the descriptors",
}


def rows(benchmark, having=None, **where):
    path = RESULTS / f"{benchmark}.jsonl"
    found = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [r for r in found if where.items() <= r.items() and (having is None or having in r)]


def mean(value):
    return value["mean"] if isinstance(value, dict) else value


def cell(value, digits=1):
    value = mean(value)
    if value is None:
        return "–"
    if isinstance(value, str):
        return NAMES.get(value, value)
    if isinstance(value, float):
        return f"{value:.0e}" if 0 < value < 1e-3 else f"{value:,.{digits}f}"
    return f"{value:,}"


def table(header, lines, digits=1):
    body = [[cell(value, digits) for value in line] for line in lines]
    return "\n".join(
        f"| {' | '.join(line)} |" for line in ([*map(cell, header)], ["---"] * len(header), *body)
    )


def listing(found, digits=1, **columns):
    """A line for each result. `columns` gives the heading of each field."""
    return table(columns.values(), ([row.get(field) for field in columns] for row in found), digits)


def grid(found, down, across, value, lines, columns, digits=1):
    """`value` is a field, or a function of a result. What was not run is shown as a dash."""
    get = value if callable(value) else lambda row: row[value]
    cells = {(row[down], row[across]): get(row) for row in found}
    return table(["", *columns], ([line, *(cells.get((line, c)) for c in columns)] for line in lines), digits)


def by_set(found, digits=1, **lines):
    """A column for each set. `lines` gives the heading of each field."""
    sets = [name for name in SETS if any(row["set"] == name for row in found)]
    cells = {(field, row["set"]): row[field] for row in found for field in row}
    return table(
        ["", *sets], ([title, *(cells.get((f, s)) for s in sets)] for f, title in lines.items()), digits
    )


def f1_rows():
    ours = [{**r, "model": "compact", "macro_f1": r["best_f1"]} for r in rows("real_days", case="new people")]
    return (
        ours
        + rows("accuracy", model="random forest")
        + rows("peer_accuracy")
        + rows("clustering", having="model")
    )


def latency_us(model, engine, shape):
    found = rows("latency", model=model, engine=engine, shape=shape, precision="fp32")
    return found[0]["median_us"] if found else None


def headline():
    f1 = {(row["model"], row["set"]): row["macro_f1"] for row in f1_rows()}
    lines = (
        [model, *(f1.get((model, name)) for name in SETS)]
        + [round(latency_us(timed, engine, shape)) for shape in (SHAPES[0], SHAPES[-1])]
        for model, timed, engine in (
            ("compact", "compact", "tflite"),
            ("tinierhar", "tinierhar", "tflite"),
            ("tinyhar", "tinyhar", "tflite"),
            ("random forest", "forest", "onnx"),
        )
    )
    return table(
        ["", "DSADS", "WISDM", "ClassyGlass", "RealWorld", "UCI HAR", "µs, 2 sensors", "µs, 15"], lines
    )


def new_people():
    models = "compact", "fcm-pnn", "random forest", "tinierhar", "tinyhar", "deepconvlstm"
    return grid(f1_rows(), "model", "set", "macro_f1", models, SETS)


def training_time():
    raced = rows("peer_accuracy", "compact_steps")
    return by_set(
        [{**r, "ratio": f"**{r['compact_seconds'] / r['peak_seconds']:.3f}**"} for r in raced],
        peak_f1="TinierHAR's best F1",
        peak_seconds="TinierHAR's seconds",
        compact_steps="`--steps` with which `compact` passes it",
        compact_f1="`compact`'s F1",
        compact_seconds="`compact`'s seconds",
        ratio="`compact` / TinierHAR",
    )


def live(benchmark):
    return listing(
        rows(benchmark, "shape"),
        shape="",
        engine="",
        engine_us="Engine",
        stream_us="Stream",
        goal_us="2 × engine + 50",
        twice_as_dense_us="Stream at twice the rate",
    )


def an_hour(benchmark):
    def ratios(r):
        return {key: r[f"forest_{key}_ms"] / r[f"{key}_ms"] for key in ("file", "windows")}

    return listing(
        [r | ratios(r) for r in rows(benchmark, "set")],
        set="",
        file_ms="`predict`",
        forest_file_ms="Forest",
        file="Times as fast",
        windows_ms="`predict_windows`",
        forest_windows_ms="Forest",
        windows="Times as fast",
    )


def commands():
    def line(small, large):
        seconds = (row.get(field) for field in ("command_s", "call_s") for row in (small, large))
        return [
            f"`{small['command']}`",
            *(None if s is None else f"{s:.2f}" for s in seconds),
            large.get("peak_mb"),
        ]

    header = "", "Command, small", "Command, large", "Call, small", "Call, large", "Peak MB, large"
    return table(header, map(line, rows("commands", size="small"), rows("commands", size="large")))


def precisions():
    def worst(name, precision, field, pick=max):
        return pick(r[field] for r in rows("accuracy", "file", set=name) if r["file"].startswith(precision))

    lines = {
        "fp32: largest error against torch": lambda name: worst(name, "fp32", "max_error"),
        "fp16: agreement, %": lambda name: worst(name, "fp16", "agreement", min),
        "int8: agreement, %": lambda name: worst(name, "int8", "agreement", min),
        "int8: F1 lost": lambda name: worst(name, "int8", "f1_loss"),
        "fp32: kB": lambda name: round(worst(name, "fp32", "size_bytes") / 1e3),
        "int8: kB": lambda name: round(worst(name, "int8", "size_bytes") / 1e3),
    }
    sets = [name for name in SETS if rows("accuracy", "file", set=name)]
    return table(["", *sets], ([title, *map(get, sets)] for title, get in lines.items()), digits=2)


def orientation():
    found = [
        {**r, "option": "`--free-orientation all`" if r["free_orientation"] else "Default"}
        for r in rows("orientation")
    ]
    options, sets = ("Default", "`--free-orientation all`"), ("dsads", "wisdm", "ucihar")
    return grid(
        found, "option", "set", lambda r: f"{cell(r['as_worn'])} / {cell(r['turned'])}", options, sets
    )


def beside_tinierhar(benchmark, field, models, unit=1):
    found = {
        (r["model"], r["engine"], r["shape"]): r[field] / unit for r in rows(benchmark, precision="fp32")
    }
    columns = [(engine, shape) for engine in ("tflite", "onnx") for shape in SHAPES]
    ratios = [f"**{found['compact', *c] / found['tinierhar', *c]:.3f}**" for c in columns]
    lines = ([model, *(found.get((model, *column)) for column in columns)] for model in models)
    return table(
        ["", *(f"{NAMES[e]}, {s}" for e, s in columns)], [*lines, ["`compact` / TinierHAR", *ratios]]
    )


def personalise():
    fields = {
        "label_accuracy_before": "`label` before",
        "label_accuracy_after": "`label` after",
        "label_error_removed": "Errors of `label` removed, %",
        "accuracy_before": "`best` before",
        "accuracy_after": "`best` after",
        "untaught": "Untaught activities, halfway",
    }
    where = {
        "other_sessions": "other days",
        "next_recording": "next recording",
        "same_recording": "same wearing",
    }
    found = [
        {**row, "where": name} for key, name in where.items() for row in rows("personalise", tested_on=key)
    ]
    return listing(found, set="", where="Tested on", **fields)


def real_days(case, **lines):
    found = rows("real_days", case=case)
    return table(
        ["", *(r["set"] for r in found)], ([title, *(r.get(f) for r in found)] for f, title in lines.items())
    )


def real_days_of_new_people():
    found = rows("real_days", case="new people")
    near, right = ([mean(r[field]) for r in found] for field in ("near_0_9", "near_0_9_right"))
    lines = real_days(
        "new people",
        label="`label`, % right",
        best="`best`, % right",
        unknown="`unknown`, % of taught windows",
        spliced_f1="Spliced: F1 of `label`",
        turned_f1="Turned: F1 of `best`",
        rest_unknown="`unknown`, % of the rest",
        episode_f1="F1 of episodes",
    )
    shares = " | ".join(cell(100 * part / whole) for part, whole in zip(right, near, strict=True))
    share = 100 * sum(right) / sum(near)
    together = f"Over these sets, {share:.1f}% of answers with a confidence of 0.85 to 0.95"
    return f"{lines}\n| Right at a confidence near 0.9, % | {shares} |\n\n{together} are right."


def label_headline():
    found = rows("real_days")
    cases = [r for r in found if r["case"] == "new people" and r["set"] in SETS]
    cases += [r for r in found if r["case"] == "another day" or r["set"] == "mean"]
    titles = {
        "new people": "New people: {}",
        "another day": "Another day: {}",
        "another set": "Another phone data set",
    }
    lines = ([titles[r["case"]].format(r["set"]), r["label"], r["best"], r["unknown"]] for r in cases)
    return table(["", "`label` right, %", "One window alone", "Wrongly `unknown`"], lines)


def stream(*methods, sets=SETS[:4]):
    return grid(rows("stream"), "method", "set", "accuracy", methods, sets)


def cortex_m4():
    (peer,) = rows("cortex_m4", model="tinierhar")
    return table(
        ["", "Precision", "Instructions", "TinierHAR's, as a multiple", "Flash, kB", "RAM, kB"],
        (
            [
                *(r[field] for field in ("model", "precision", "instructions")),
                peer["instructions"] / r["instructions"],
                *(r[field] / 1e3 for field in ("flash_bytes", "ram_bytes")),
            ]
            for r in rows("cortex_m4")
        ),
    )


BASELINES = (
    "memory-alone",
    "adaptive-fisher-alone",
    "ewc",
    "fine-tuning",
    "compact-iadm",
    "compact-dmtmv",
    "compact-asm2tv",
)
TIMED = "compact", "descriptors", "fcm-pnn", "aroma", "tinierhar", "tinyhar", "deepconvlstm", "forest"


def refusals():
    kinds = {
        "other_name": "Wrong: a clearly different activity's name",
        "respelled": "Wrong: a second name, spelled alike",
        "unrelated_name": "Wrong: an unrelated second name",
        "wrong_unknown": "Wrong: `unknown` for what is clearly an activity",
        "right": "Right: a known activity",
        "correction": "Of those, where the model is mostly wrong",
        "all_at_once": "Right: all activities in one stage",
        "new_activity": "Right: a new activity",
        "right_unknown": "Right: `unknown` for rest",
    }
    found, lines = rows("refusals"), []
    for kind, title in kinds.items():
        counts = [map(int, row[kind].split("/")) for row in found if kind in row]
        refused, offered = map(sum, zip(*counts, strict=True))
        lines.append([title, *(row.get(kind) for row in found), 100 * refused / offered])
    return table(["Refused", *(row["set"] for row in found), "All, %"], lines)


def folding():
    cases = {
        "trained": "The trained model",
        "honest": "Everybody honest",
        "two honest": "Only two, both honest",
        "shuffled": "The wrong ones shuffle all labels",
        "any pair": "They swap a random pair",
        "alike pair": "They swap the most confused pair",
    }
    found = [row | {"case": cases[row["case"]]} for row in rows("folding")]

    def scores(row):
        return f"{row['label']:.1f} / {row['f1']:.1f}" + ("" if row.get("published", True) else ", declined")

    return grid(
        found, "case", "set", scores, cases.values(), list(dict.fromkeys(row["set"] for row in found))
    )


TABLES = {
    "label headline": label_headline,
    "headline": headline,
    "real days": real_days_of_new_people,
    "another day": lambda: real_days(
        "another day",
        label="`label`, % right",
        best="`best`, % right",
        unknown="`unknown`, % of taught windows",
        rest_unknown="`unknown`, % of the rest",
        estimate_error="Points between the estimate of `train` and `label`",
    ),
    "another set": lambda: listing(
        rows("real_days", case="another set"), set="", label="`label`", best="`best`", unknown="`unknown`"
    ),
    "new people": new_people,
    "training time": training_time,
    "precisions": precisions,
    "orientation": orientation,
    "latency": lambda: beside_tinierhar("latency", "median_us", TIMED),
    "arm": lambda: beside_tinierhar("arm", "instructions", ("compact", "fcm-pnn", "aroma", "tinierhar"), 1e3),
    "live": lambda: live("live"),
    "latency, AVX-512": lambda: beside_tinierhar("latency_avx512", "median_us", ("compact", "tinierhar")),
    "live, AVX-512": lambda: live("live_avx512"),
    "an hour, AVX-512": lambda: an_hour("live_avx512"),
    "an hour": lambda: an_hour("live"),
    "reading": lambda: listing(
        rows("reading"),
        form="",
        hours="Hours",
        file_mb="File, MB",
        predict_s="`predict`, s",
        duckdb_s="DuckDB, s",
        ratio="Ratio",
        peak_mb="Peak MB",
    ),
    "jvm": lambda: listing(
        rows("jvm"),
        2,
        streams="Streams",
        model_hz="Model, Hz",
        readings_hz="Readings, Hz",
        engine_us="Engine",
        readings_to_label_us="Readings to label",
        ratio="Ratio",
    ),
    "commands": commands,
    "cortex-m4": cortex_m4,
    "stream": lambda: stream("default", "all-at-once", "replay", *BASELINES),
    "ablations": lambda: stream(
        "mtis", "mtmvs", "mvis", "experts-3", "experts-8", sets=("classyglass", "realworld")
    ),
    "personalise": personalise,
    "stage cost": lambda: listing(
        [r for r in rows("stage_cost") if r["stage"] != 250],
        2,
        set="",
        stage="Stage",
        stage_s="Seconds",
        learner_kb="File, kB",
        accuracy="Accuracy",
    ),
    "unknown": lambda: by_set(
        rows("unknown", "auroc"),
        auroc="AUROC of the unknown score, %",
        caught="Held-out windows called `unknown`, %",
        known_rejected="Known windows called `unknown`, %",
        new_recall="Recall after a stage, %",
        old_loss="Accuracy lost on the old ones",
    ),
    "no harm": lambda: listing(
        sorted(rows("teaching", "way"), key=lambda row: row["set"]),
        set="",
        way="By",
        lessons="Lessons",
        before="Accuracy before",
        after="After",
        worst_other="Most lost by one activity",
        worst_pair="Most lost to one lesson",
    ),
    "refusals": refusals,
    "teaching": lambda: by_set(
        rows("teaching", "new_recall"),
        new_recall="Recall after `teach`, %",
        old_loss="Accuracy lost on the old ones",
        teach_ms="`teach`, ms",
        update_ms="`update`, ms",
    ),
    "routines": lambda: table(
        ["", "Routine F1", "Each seed"],
        ([r["method"], r["macro_f1"], ", ".join(map(cell, r["macro_f1"]["each"]))] for r in rows("routines")),
    ),
    "events": lambda: listing(
        [row | {"seeds": len(row["f1"]["each"])} for row in rows("events")],
        set="",
        case="Case",
        seeds="Seeds",
        events="Events",
        recall="Found, %",
        precision="Precision",
        f1="F1",
        untuned_f1="F1 of splits 2 to 4",
        false_an_hour="False an hour",
        prompt="Within 1.5 s, %",
    ),
    "packing": lambda: listing(
        [row | {"seeds": len(row["macro_f1"]["each"])} for row in rows("packing")],
        method="",
        seeds="Seeds",
        macro_f1="Routine F1",
        unfiltered_f1="With no filter",
        untuned_f1="Quarters 2 to 4",
    ),
    "clustering": lambda: listing(
        rows("clustering", "method", set="ucihar"),
        method="",
        ms="ms",
        objective="Objective",
        accuracy="Accuracy",
    ),
    "server": lambda: listing(
        rows("server", "bare_s"),
        3,
        set="",
        database="",
        bare_s="Bare stage, s",
        served_s="Upload to bundle, s",
        upload_bytes="Upload, bytes",
        upload_share="Of float32 at 50 Hz",
        person_kb="A person, kB",
    ),
    "load": lambda: listing(
        rows("server", "people"),
        database="",
        people="People",
        api_mb="API, MB",
        worker_mb="Worker, MB",
        idle_p95_ms="Download p95, ms",
        busy_p95_ms="While fine-tuning",
    ),
    "crashes": lambda: listing(
        rows("crashes"),
        database="",
        workers="Workers",
        kills="Kills",
        sent="Sent",
        acknowledged="Acknowledged",
        applied_once="Applied once, in order",
        downloads="Whole downloads",
        torn="Torn",
    ),
    "folding": folding,
}
