"""One recording's windows to predictions, in order of time."""

from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.engines import Array, Ports
from edge_mtmvis.runtime.filter import Belief, LabelFilter
from edge_mtmvis.runtime.labels import Grounds, Prediction
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.windows import Windows
from edge_mtmvis.spec import PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE


class Answerer:
    """A graph's outputs to predictions. The belief starts afresh unless a window is `next_number`."""

    def __init__(self, rule: LabelFilter, layout: Layout) -> None:
        self._filter = rule
        self._hop_s, self._window_s = layout.hop_samples / layout.rate_hz, layout.window_s
        self._belief: Belief | None = None
        self.next_number = -1

    def answer(self, number: int, probabilities: Array, unknown: float, origin_s: float) -> Prediction:
        values = probabilities.tolist()
        past = self._belief if number == self.next_number else None
        self._belief, self.next_number = self._filter.step(past, values, unknown), number + 1
        label, confidence = self._filter.answer(self._belief)
        best = self._filter.answers[values.index(max(values))]
        start_s = origin_s + number * self._hop_s
        return Prediction(
            start_s,
            start_s + self._window_s,
            label,
            best,
            confidence,
            probabilities,
            unknown,
            grounds=Grounds(self._filter, past, self._belief, self._hop_s),
        )


class Labeller:
    """Carries the past from one window to the next: the filter's belief, and the graph's state if it has one.

    Both start afresh at a window whose number does not follow the last one's. Times count from `origin_s`,
    where window 0 starts.
    """

    def __init__(self, classifier: Classifier) -> None:
        manifest = classifier.manifest
        self.classifier = classifier
        rule = LabelFilter(
            classifier.labels, manifest.filter_settings, manifest.unknown_threshold, manifest.events
        )
        self._answerer = Answerer(rule, manifest.layout)
        self._state_ports = manifest.specification.state
        self._routine_port = manifest.specification.heads.get(ROUTINE_HEAD)
        self._state: Ports = {}

    def label_one(self, number: int, signal: Array, present: Array, origin_s: float) -> Prediction:
        """`signal` is [1, streams, 3, samples], and `present` [1, streams] has ones and zeros."""
        state = self._state if number == self._answerer.next_number else {}
        outputs = self.classifier.run_one(signal, present, state)
        if self._state_ports:
            self._state = {port: outputs[source] for port, source in self._state_ports.items()}
        probabilities, unknown = outputs[PROBABILITIES][0], outputs[UNKNOWN_SCORE].item()
        answer = self._answerer.answer(number, probabilities, unknown, origin_s)
        if self._routine_port is None:
            return answer
        routines = outputs[self._routine_port][0]
        routine = self.classifier.manifest.routines[routines.argmax()]
        return answer._replace(routine=routine, routine_confidence=float(routines.max()))

    def label(self, windows: Windows, origin_s: float) -> list[Prediction]:
        """Any number of windows. They run as a batch, unless each needs the state that the last one left."""
        numbers = windows.number.tolist()
        if self._state_ports or self._routine_port or len(numbers) == 1:
            present = windows.present.astype("float32")
            return [
                self.label_one(number, windows.signal[row : row + 1], present[row : row + 1], origin_s)
                for row, number in enumerate(numbers)
            ]
        outputs = self.classifier.run(windows.signal, windows.present)
        rows = zip(numbers, outputs[PROBABILITIES], outputs[UNKNOWN_SCORE][:, 0].tolist(), strict=True)
        return [self._answerer.answer(*row, origin_s) for row in rows]
