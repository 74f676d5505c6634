"""Requests that must get nothing, or change nothing."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import urllib3

import edge_mtmvis
from edge_mtmvis import Client, RejectedError, limits
from edge_mtmvis.server import guards, tables
from tests.server.conftest import BOTH, METRICS_TOKEN, learned
from tests.server.test_learning import rows


def ask(service, method, path, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return urllib3.request(method, service.url + path, headers=headers, retries=False, **options)


def test_only_a_persons_own_live_token_gets_anything(service, newcomer, stage):
    device = edge_mtmvis.add_device("owner", database=service.database)
    owner, stranger = Client(service.url, device.token), newcomer()
    change = learned(owner, stage("brushing"))
    assert device.token.partition(".")[2] not in repr(rows(service, tables.devices))
    for call in (stranger.change, stranger.force):
        with pytest.raises(RejectedError, match="no stage"):
            call(change.id)
    assert (stranger.versions(), stranger.download(BOTH).manifest.subject) == ([], None)
    edge_mtmvis.revoke_device(device.id, database=service.database)
    borrowed = f"{owner.person}.{stranger.token.partition('.')[2]}"
    paths = ask(service, "GET", "/openapi.json").json()["paths"]
    calls = [(m.upper(), p.format(stage_id="a", change_id="a", version=1)) for p in paths for m in paths[p]]
    assert len(calls) == 12
    for method, path in calls[:-2]:
        assert {ask(service, method, path, token).status for token in (None, device.token, borrowed)} == {401}


def test_bad_uploads_name_their_cause_and_change_nothing(service, client, stage):
    good = stage("walking")
    body, many = good.encode(), np.arange(limits.MAX_ACTIVITIES)
    wide = replace(good, labels=tuple(map(str, many)), label=many, present=good.present[many * 0])
    cases = {
        "truncated": (422, body[:-1]),
        "within the header": (422, b""),
        "not a stage": (422, b"subject,x,y,z" * 9),
        "bytes follow": (422, body + b"\0\0"),
        "NaN": (422, body[:-2] + b"\x7e\x00"),
        "descriptor id": (422, replace(good, descriptor_id="0" * 16).encode()),
        "definition 2": (422, replace(good, definition=2).encode()),
        "of 60 values": (422, replace(good, descriptors=good.descriptors[..., :60]).encode()),
        "2 streams": (
            422,
            replace(good, present=good.present[:, :2], descriptors=good.descriptors[:, :2]).encode(),
        ),
        "at least one present": (422, replace(good, present=~good.present).encode()),
        "101 characters": (422, body.replace(b"\0\7walking", b"\0\x65" + b"w" * 101)),
        "control character": (422, body.replace(b"walking", b"walk\0ng")),
        "132 activities": (422, replace(wide, descriptors=good.descriptors[many * 0]).encode()),
        "4,097 windows": (413, body[:26] + (4097).to_bytes(4) + body[30:]),
        "16 MiB": (413, bytes(limits.MAX_STAGE_BYTES + 1)),
        "MiB": (413, iter([bytes(1 << 20)] * 17)),
    }
    for cause, (status, content) in cases.items():
        response = ask(service, "PUT", "/v1/stages/bad", client.token, body=content)
        assert (response.status, cause in response.json()["detail"]) == (status, True), cause
    assert not rows(service, tables.changes, tables.changes.c.person == client.person)


def test_extreme_descriptors_never_publish_a_broken_model(client, stage):
    upload = stage("walking")
    upload.descriptors[...] = np.random.default_rng(0).choice([-6e4, 6e4], upload.descriptors.shape)
    assert learned(client, upload, force=True).state in ("applied", "failed")
    assert learned(client, stage("walking")).accuracy_after == 100


def test_the_rate_is_limited_for_each_person(service, client, newcomer):
    answers = [ask(service, "PUT", "/v1/stages/a", client.token) for _ in range(guards.CHANGES.amount + 1)]
    assert [a.status for a in answers[-2:]] == [422, 429]
    assert answers[-1].headers["Retry-After"]
    assert ask(service, "PUT", "/v1/stages/a", newcomer().token).status == 422


def test_health_and_metrics_name_nobody(service, client, stage):
    change = learned(client, stage("sitting"))
    assert ask(service, "GET", "/health").json() == {"workers": 1}
    metrics = ask(service, "GET", "/metrics", METRICS_TOKEN).data.decode()
    assert 'mtmvis_changes{state="applied"}' in metrics
    assert 'route="/v1/stages/{stage_id}",status="202"' in metrics
    assert not [trace for trace in (client.person, change.id, "newcomer") if trace in metrics]
    assert ask(service, "GET", "/metrics", client.token).status == 401


def test_metrics_are_not_open_to_loopback_where_a_proxy_is(local, monkeypatch):
    monkeypatch.delenv("EDGE_MTMVIS_METRICS_TOKEN", raising=False)
    assert ask(local, "GET", "/metrics").status == 401


def test_no_page_of_the_api_loads_a_strangers_script(local):
    assert [ask(local, "GET", path).status for path in ("/docs", "/redoc", "/openapi.json")] == [
        404,
        404,
        200,
    ]


def test_schemathesis_finds_no_server_error(service, client, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += [
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--max-examples",
        "15",
        "--seed",
        "0",
    ]
    command += ["--phases", "coverage,fuzzing", "--exclude-path-regex", "^/(v1/person|metrics)$"]
    # Each operation gets its own person, so that none is hidden behind the limit on rate.
    names = ["upload_stage", "force_stage", "roll_back", "forget_activity", "move_person"]
    tokens = {name: own.token for name, own in zip(names, service.clients(names), strict=True)}
    (tmp_path / "schemathesis.toml").write_text(
        f'headers = {{ Authorization = "Bearer {client.token}" }}\n'
        + "".join(
            f"[[operations]]\ninclude-operation-id-regex = {json.dumps(name)}\n"
            f'headers = {{ Authorization = "Bearer {token}" }}\n'
            for name, token in tokens.items()
        )
    )
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Authentication failed" not in done.stdout
