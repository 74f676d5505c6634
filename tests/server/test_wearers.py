"""Pulling onto a device's folder: several at once, other people's tokens, and forgetting."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import edge_mtmvis
from edge_mtmvis import Recognizer
from edge_mtmvis.client.outbox import Outbox
from tests import motion
from tests.conftest import holders
from tests.server.conftest import learned, settled


@pytest.fixture
def pull(service, tmp_path):
    return lambda client: edge_mtmvis.pull(tmp_path / "bundle", server=service.url, token=client.token)


@pytest.fixture
def teach(tmp_path):
    lesson = motion.write(tmp_path / "lesson.csv", motion.rows(["brushing"], [9], 10))
    return lambda: Recognizer.load(tmp_path / "bundle").teach(lesson)


def test_pulls_at_the_same_time_all_succeed(pull, client):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(report.changed for report in pool.map(pull, [client] * 4)) == [
            False,
            False,
            False,
            True,
        ]


def test_two_newcomers_get_the_same_bundle_but_not_each_others_lessons(pull, teach, newcomer, tmp_path):
    first, second = newcomer(), newcomer()
    pull(first)
    teach()
    for client, kept in ((first, True), (second, False), (first, True)):
        pull(client)
        assert ("brushing" in Recognizer.load(tmp_path / "bundle").labels) == kept


def test_a_remote_forget_reaches_a_device_that_never_had_the_models_activity(
    pull, teach, client, stage, tmp_path
):
    pull(client)
    teach()
    teach()
    learned(client, stage("brushing"))
    settled(client, client.forget("Brushing"))
    pull(client)
    assert holders(tmp_path / "bundle", "brushing") == []


def test_a_remote_forget_reaches_the_stages_that_wait(pull, client, stage, tmp_path):
    pull(client)
    learned(client, stage("brushing"))
    outbox = Outbox(tmp_path / "bundle/outbox", client)
    outbox.add(stage("brushing", start_s=40).encode())
    outbox.add(stage("brushing", "walking", start_s=80).encode(), force=True)
    settled(client, client.forget("brushing"))
    assert (pull(client).waiting, holders(tmp_path / "bundle", "brushing")) == (1, [])
    (left,) = outbox.waiting()
    assert left.read_bytes() == stage("walking", start_s=80).encode()
    assert left.name.endswith("-force.stage")
