import numpy as np
import pytest
from scipy.special import logit

from bidwright.clicks import ClickPosterior, Scored, tracking
from bidwright.clicks.tracking import Tracker


@pytest.fixture
def tracker():
    return Tracker(ClickPosterior(np.array([0.0, 1, 1]), np.zeros(3)), "track", seed=0)


def buy(tracker, keys):
    """Each at the time of its key, which is also its logit."""
    for key in keys:
        tracker.bought(key, key, np.array([1, key % 2 * 2], np.int32).tobytes(), key)


def judged(tracker, bought_by):
    bought, clicked, _ = tracker.lesson(bought_by, 0)
    assert bought.ids.tolist() == [[1, key % 2 * 2] for key in bought.logits]
    return list(zip(bought.logits.tolist(), clicked.tolist(), strict=True))


def test_an_impression_is_judged_once_and_a_late_click_counts_once(tracker):
    tracker.clicked(0)
    assert judged(tracker, 9) == []
    buy(tracker, range(4))
    tracker.clicked(1)
    assert judged(tracker, 2) == [(0, False), (1, True), (2, False)]
    for key in (0, 0, 1, 77):
        tracker.clicked(key)
    assert judged(tracker, 9) == [(0, True), (3, False)]
    assert judged(tracker, 9) == []


def test_the_oldest_make_way_whether_clicked_or_not(tracker, monkeypatch):
    monkeypatch.setattr(tracking, "REMEMBERED", 4)
    buy(tracker, range(3))
    assert judged(tracker, 0) == [(0, False)]
    tracker.clicked(0)
    tracker.clicked(1)
    buy(tracker, range(3, 7))
    tracker.clicked(2)
    tracker.clicked(5)
    assert judged(tracker, 5) == [(3, False), (4, False), (5, True)]
    tracker.clicked(4)
    assert judged(tracker, 9) == [(4, True), (6, False)]


def test_a_long_lesson_teaches_its_click_rate(tracker, monkeypatch):
    monkeypatch.setattr(tracking, "_LEARNED_AT_ONCE", 1_000)
    bought = Scored(np.ones((10_000, 1), np.int32), np.full(10_000, logit(0.01)))
    tracker.learn(tracking.Lesson(bought, np.arange(10_000) % 20 == 0, 300))
    assert tracker.pctr(bought)[0] == pytest.approx(0.05, rel=0.02)
