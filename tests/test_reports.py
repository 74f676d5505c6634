"""The HTML pages, read back with a parser."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.reporting.page import render, write_report
from tests import motion
from tests.conftest import ROOT, cli

AWKWARD = {"sitting": "<b>", "walking": r"$x$ \frac{", "jogging": '"><script>走る & {{ 1 }}'}
CLOSER_LOOK = {"Confusion matrix", "Accuracy by subset of views", "Accuracy against latency and size"}


class Page(HTMLParser):
    """`tables` holds the rows of text under each heading."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.tables, self._text = set(), [], {}, ""
        self.titles = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag in ("h2", "h3", "th", "td", "title"):
            self._text = ""
        elif tag == "tr":
            self._rows.append([])

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag in ("h2", "h3"):
            self._rows = self.tables.setdefault(self._text, [])
        elif tag in ("th", "td"):
            self._rows[-1].append(self._text.strip())
        elif tag == "title":
            self.titles.append(self._text)

    def check_stands_alone(self):
        assert not self.tags & {"b", "i", "script", "link"}
        assert self.addresses
        for address in self.addresses:
            kind, content = address.split(",")
            assert kind == "data:image/svg+xml;base64"
            assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    table = [[f"<i>{row[0]}", *row[1:]] for row in motion.rows(AWKWARD, [0, 1], labels=AWKWARD)]
    return motion.write(tmp_path_factory.mktemp("reports") / "data.csv", table)


@pytest.fixture(scope="module")
def result(data):
    return edge_mtmvis.evaluate(data, details=True, steps=60)


def test_the_page_has_the_results_figures_and_names_stay_text(result):
    page = Page(render(result))
    page.check_stands_alone()
    header, *rows = page.tables["Confusion matrix"]
    assert header[1:] == [*(row[0] for row in rows), "unknown"] == [*sorted(AWKWARD.values()), "unknown"]
    for place, (name, *cells) in enumerate(rows):
        assert int(cells[place] or 0) == round(result.label.by_activity[name].accuracy)
    assert [(row[0], row[2], row[5]) for row in page.tables["Accuracy by person"][1:]] == [
        (name, f"{result.label.by_person[name].accuracy:.1f}", f"{result.by_person[name].accuracy:.1f}")
        for name in ("<i>p0", "<i>p1")
    ]
    assert page.tables["Episodes"][1][:3] == ["any overlap", "6", str(result.episodes.any_overlap.found)]
    bars = [title.rpartition(", ")[0] for title in page.titles[1:]]
    assert bars == [span.label for line in result.timelines for span in (*line.truths, *line.episodes)]
    assert set(bars) == set(AWKWARD.values())
    assert [row[0] for row in page.tables["Accuracy by subset of views"][1:]] == ["all", "phone", "watch"]
    assert page.tables["Over views"][0] == ["", "phone", "watch"]
    assert len(page.tables["Accuracy against latency and size"]) == 1 + 6


def test_each_part_of_the_closer_look_may_be_missing(result):
    plain = set(Page(render(replace(result, details=None))).tables)
    assert plain & CLOSER_LOOK == {"Confusion matrix"}
    bare = replace(result.details, by_views=[], view_attention=None, layer_attention=None, files=[])
    assert set(Page(render(replace(result, details=bare))).tables) == plain
    refused = replace(bare, not_exported={"int8": "It loses 3 points."})
    assert "refuses int8: It loses 3 points." in render(replace(result, details=refused))


def test_routines_have_their_own_table(result):
    both = replace(result, routines=result, details=None)
    assert len(Page(render(both)).tables["Accuracy by routine"]) == 1 + 3 + 1
    assert set(Page(render(replace(both, label=None, episodes=None, timelines=[]))).tables) == {
        "Accuracy by routine",
        "Accuracy by person",
    }


def test_the_stream_page_has_the_stages(data):
    result = edge_mtmvis.evaluate(data, "stream", details=True, steps=20)
    page = Page(render(result))
    page.check_stands_alone()
    assert set(page.tables) > CLOSER_LOOK
    assert len(page.tables["Accuracy over stages"]) == 1 + 9
    assert result.details.by_views[-1].scores.accuracy == result.overall.accuracy


def test_evaluate_writes_the_personalise_page_beside_its_json(data, tmp_path):
    out = tmp_path / "new/report.html"
    done = cli("evaluate", data, "--protocol", "personalise", "--steps", 20, "--report", out, "--json")
    assert done.returncode == 0, done.stderr
    result, page = json.loads(done.stdout), Page(out.read_text(encoding="utf-8"))
    page.check_stands_alone()
    assert set(page.tables) > CLOSER_LOOK | {"Accuracy over stages", "Accuracy by person"}
    pooled = result["details"]["by_views"][-1]["scores"]["accuracy"]
    assert pooled == pytest.approx(result["same_recording"]["accuracy_after"], abs=0.011)


def test_models_are_compared_on_one_page(trained_model, bundle, newcomer_data):
    result = edge_mtmvis.evaluate(newcomer_data, model=[bundle, trained_model], details=True)
    page = Page(render(result))
    page.check_stands_alone()
    assert page.tables["Side by side"][:2] == [
        ["", str(bundle), str(trained_model)],
        ["label right", *(f"{each.label.overall.accuracy:.1f}" for each in result.models)],
    ]
    assert set(page.tables) > CLOSER_LOOK | {"Timelines"}


def test_profile_writes_its_page_without_torch(tmp_path):
    data = motion.write(tmp_path / "data.csv", motion.rows(seconds=5))
    (bundle := tmp_path / "<b>$x$").symlink_to(ROOT / "export/vectors/bundle")
    options = ["--engine=onnx", "--runs=20", "--paced-windows=0", "--max-size=1kB", "--data", data]
    command = [sys.executable, "-X", "importtime", "-m", "edge_mtmvis", "profile", bundle, *options]
    done = subprocess.run([*command, "--report", tmp_path / "p.html"], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert not re.search(r"\| +(torch|sklearn)$", done.stderr, re.MULTILINE)
    html = (tmp_path / "p.html").read_text(encoding="utf-8")
    page = Page(html)
    page.check_stands_alone()
    (row,) = page.tables["The cost of a window"][1:]
    assert (row[1], row[3], row[5]) == (str(bundle), "int8", "100.00")
    assert "Over budget" in html
    assert "Accuracy against latency and size" in page.tables


def test_a_profile_with_no_data_plots_latency_against_size():
    result = edge_mtmvis.profile(ROOT / "export/vectors/bundle", engine="tflite", runs=20, paced_windows=0)
    page = Page(render(result))
    page.check_stands_alone()
    assert list(page.tables) == ["Latency against size", "The cost of a window"]
    assert result.hardware in render(result)


def test_a_report_replaces_only_a_report(result, data, tmp_path):
    out, recording = tmp_path / "report.html", data.read_bytes()
    write_report(result, out)
    write_report(replace(result, details=None), out)
    assert "Attention" not in out.read_text(encoding="utf-8")
    for place, cause in ((data, "not a report"), (tmp_path, "not a file"), (data / "r.html", "not a folder")):
        with pytest.raises(InputError, match=cause):
            write_report(result, place)
    done = cli("evaluate", tmp_path / "absent.csv", "--report", data)
    assert (done.returncode, "not a report" in done.stderr) == (2, True)
    assert data.read_bytes() == recording
