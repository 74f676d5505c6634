"""Events: falls on new people, and gestures in each held-out quarter of a continuous recording.

Constants were chosen on the first split of each set alone, so the other three are also scored by themselves.
"""

import copy
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.common import QUARTERS, parser, quarter_of, report, trained
from edge_mtmvis.evaluation.answers import answer_with_learner, answer_within, sharing_samples
from edge_mtmvis.evaluation.events import score_episodes, stretches_of
from edge_mtmvis.evaluation.matching import match
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.names import folded
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.events import intervals_of
from edge_mtmvis.recordings.loading import cut_stage, read_all
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy
from edge_mtmvis.training.train import Settings

PROMPT_S = 1.5
NEW_GESTURES = ("smash", "drink", "chop")
"""A short one, a middling one and a repetitive one."""


def clip_of(recording, interval):
    tracks = {
        key: track.take(
            slice(*track.time_us.searchsorted([interval.start_s * 1e6, interval.end_s * 1e6 - 1e3]))
        )
        for key, track in recording.tracks.items()
    }
    name = f"{recording.name} at {interval.start_s:.0f}"
    return replace(recording, name=name, tracks=tracks, labels=list(recording.labels))


def clips_outside(recordings, quarter):
    """Each gesture that has no reading in or near that quarter of its recording, as a recording."""
    for recording in recordings:
        time_s = next(iter(recording.tracks.values())).time_us / 1e6
        low_s, high_s = np.interp([quarter, quarter + 1], [0, QUARTERS], time_s[[0, -1]])
        for interval in intervals_of(recording):
            if interval.end_s < low_s - 3 or interval.start_s > high_s + 3:
                yield clip_of(recording, interval)


def falls(options, recordings, seed):
    dataset = Settings().cut(copy.copy(recordings))
    for number, (training, test) in enumerate(by_people(dataset)[: options.splits]):
        learner = trained(options, f"falls-{number}", training, seed)
        yield answer_with_learner(learner, test), learner.events


def gestures(options, recordings, seed):
    dataset = Settings().cut(copy.copy(recordings))
    for quarter in range(options.splits):
        tested = quarter_of(dataset) == quarter
        training = dataset.select(~sharing_samples(dataset, tested))
        learner = trained(options, f"gestures-{quarter}", training, seed)
        yield answer_within(learner, dataset, dataset.select(tested)), learner.events


def gestures_from_clips(options, recordings, seed):
    for quarter in range(options.splits):
        clips = Settings().cut(list(clips_outside(recordings, quarter)))
        learner = trained(options, f"clips-{quarter}", clips, seed)
        events = set(map(folded, learner.events))
        whole = cut_recordings(copy.copy(recordings), clips.layout, learner.labels, True, events)
        yield answer_within(learner, whole, whole.select(quarter_of(whole) == quarter)), learner.events


def taught_gestures(options, recordings, seed):
    """A model of the other gestures learns one from a person's first ten, and runs on their second half."""
    dataset = Settings().cut(copy.copy(recordings))
    tested = quarter_of(dataset) >= QUARTERS // 2
    new = np.isin(dataset.label, [dataset.labels.index(name) for name in NEW_GESTURES])
    shared = trained(options, "taught", dataset.select(~sharing_samples(dataset, tested) & ~new), seed)
    for recording, name in product(recordings, NEW_GESTURES):
        ten = [clip_of(recording, found) for found in intervals_of(recording) if found.label == name][:10]
        stage = Stage.of(
            cut_stage(ten, dataset.layout, shared.labels, shared.events), shared.network.features
        )
        own = learn_personal(personal_copy(shared, recording.subject), shared, stage, seed)
        theirs = dataset.subject == dataset.subjects.index(recording.subject)
        yield answer_with_learner(own, dataset.select(tested & theirs)), [name]


def events_only(answers, events):
    """The stretches, with only the intervals and episodes of those events."""
    for stretch in stretches_of(answers):
        kept = [place for place, episode in enumerate(stretch.episodes) if episode.label in events]
        yield stretch._replace(
            truths=[truth for truth in stretch.truths if truth.label in events],
            episodes=[stretch.episodes[place] for place in kept],
            reported_s=[stretch.reported_s[place] for place in kept],
        )


def figures(stretches):
    found = score_episodes(stretches).any_overlap
    delays_s = [
        s.reported_s[e] - s.truths[t].end_s for s in stretches for t, e in match(s.truths, s.episodes)
    ]
    names = ("true_intervals", "recall", "precision", "f1", "false_an_hour", "p90_delay_s")
    prompt = 100 * np.mean(np.array(delays_s) <= PROMPT_S)
    return {name: getattr(found, name) for name in names} | {"prompt": prompt}


CASES = {
    "falls": ("weda", falls),
    "gestures": ("actrectut", gestures),
    "clips": ("actrectut", gestures_from_clips),
    "taught": ("actrectut", taught_gestures),
}


def main():
    options = parser(__doc__, list(CASES))
    options.add_argument("--splits", type=int, default=QUARTERS, help="1 is only the development split")
    options = options.parse_args()
    for case in options.sets:
        name, protocol = CASES[case]
        recordings, columns = read_all(options.data / name), defaultdict(list)
        for seed in range(options.seeds):
            splits = [list(events_only(*split)) for split in protocol(options, recordings, seed)]
            found = figures([stretch for split in splits for stretch in split])
            if case != "taught" and len(splits) > 1:
                found["untuned_f1"] = figures([stretch for split in splits[1:] for stretch in split])["f1"]
            for column, value in found.items():
                columns[column].append(value)
        report(set=name, case=case, events=columns.pop("true_intervals")[0], **columns)


if __name__ == "__main__":
    main()
