"""Labels that also weigh the next few windows. They come later, and are right more often."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from edge_mtmvis.runtime.labels import Prediction

WINDOWS_AHEAD = 4
"""Windows further ahead hardly change a label, and each delays a live episode by a hop."""


def _follows(last: Prediction, this: Prediction) -> bool:
    """Whether one filter took `this` straight after `last`."""
    return bool(last.grounds and this.grounds and this.grounds.past is last.grounds.belief)


def _revised(ahead: Sequence[Prediction]) -> Prediction:
    """The first of some consecutive predictions, in the light of the others."""
    first = ahead[0]
    beliefs = [prediction.grounds.belief for prediction in ahead if prediction.grounds]
    if first.grounds is None or first.grounds.filter.answer(beliefs[0])[0] != first.label:
        return first  # The caller has made this label, or changed it.
    rule, belief = first.grounds.filter, beliefs.pop()
    while beliefs:
        belief = rule.in_hindsight(beliefs.pop(), belief)
    label, confidence = rule.answer(belief)
    return first._replace(label=label, confidence=confidence)


def with_hindsight(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    waiting: deque[Prediction] = deque()

    def release(kept: int) -> Iterator[Prediction]:
        while len(waiting) > kept:
            yield _revised(waiting)
            waiting.popleft()

    for prediction in predictions:
        if waiting and not _follows(waiting[-1], prediction):
            yield from release(0)
        waiting.append(prediction)
        yield from release(WINDOWS_AHEAD if prediction.grounds else 0)
    yield from release(0)
