import numpy as np
import pytest

from fopu._cli.demo.stream import synthetic_stream


def test_a_shorter_stream_is_the_start_of_a_longer_one():
    assert synthetic_stream(50, seed=3) == synthetic_stream(200, seed=3).slice(0, 50)
    assert synthetic_stream(50, seed=3)["text"] != synthetic_stream(50, seed=4)["text"]


def test_only_abuse_is_reported_and_at_the_asked_rates():
    stream = synthetic_stream(5000, prevalence=0.2, report_rate=0.3)
    label, reported = np.array(stream["label"]), np.array(stream["reported"])
    assert label.mean() == pytest.approx(0.2, abs=0.02)
    assert reported[label == 1].mean() == pytest.approx(0.3, abs=0.04)
    assert not reported[label == 0].any()


def test_every_slot_is_filled():
    assert not any("{" in text for text in synthetic_stream(2000)["text"].to_pylist())
