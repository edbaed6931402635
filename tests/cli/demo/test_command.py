import re
from importlib.util import find_spec

from fopu._files.tables import read_table


def figures(out, label):
    (line,) = (line for line in out.splitlines() if line.startswith(label))
    return [float(number) for number in re.findall(r"\s(\d[\d.]*)%?(?=\s|$)", line)]


def test_the_demo_shows_what_each_idea_buys(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run_cli("demo", "--posts", "posts.csv")

    assert "synthetic" in outcome.out
    assert outcome.err == ""
    naive, plain, fair = figures(outcome.out, "Posts it believes")
    assert naive < 8.5 < min(plain, fair) <= max(plain, fair) < 14  # the truth is about 11%
    assert min(figures(outcome.out, "F1")[1:]) > 0.75
    _, plain_gap, fair_gap = figures(outcome.out, "Fairness gap")
    assert fair_gap < plain_gap / 2
    page = (tmp_path / "fopu-demo.html").read_text()
    assert "synthetic" in page
    assert "Fairness on" in page
    assert "PU" not in page
    assert read_table("posts.csv").column_names == ["text", "reported", "label", "date"]


def test_serving_replays_the_stream_instead(run_cli, need, tmp_path, monkeypatch):
    need(find_spec("fastapi"), "needs the server extra")
    from fopu._service import replay

    monkeypatch.chdir(tmp_path)
    calls = []
    monkeypatch.setattr(replay, "serve_replay", lambda stream, port: calls.append((stream, port)))
    run_cli("demo", "--serve", "--port", 0)

    ((stream, port),) = calls
    assert port == 0
    assert {"text", "reported"} <= set(stream.column_names)
    assert not list(tmp_path.iterdir())
