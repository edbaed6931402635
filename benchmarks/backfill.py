"""Backfill a synthetic forum from the tests' fake Discourse into `fopu serve`, on loopback.

    python benchmarks/backfill.py --per-minute 60 6000

For each rate limit it prints the time taken, the least that the limit allows for those requests,
and the connector's memory along the way. Discourse's own limit is 60, which takes about an hour.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import psutil
from service import FOPU, KEY, serving

from fopu._cli.demo.stream import synthetic_stream

sys.path.append(str(Path(__file__).parents[1] / "tests" / "service"))
from connectors import fake_discourse

SPAN_SECONDS = 300 * 86_400


def fill(forum, posts):
    """One post in 50 is reported, and a quarter of those deleted. Private messages come on top."""
    table, random = synthetic_stream(posts, report_rate=0.2), Random(0)
    start = time.time() - SPAN_SECONDS - 86_400
    for n, row in enumerate(table.to_pylist()):
        at = start + SPAN_SECONDS * n / posts
        if n % 10 == 0:
            forum.post("A private message.", at, category=None)
        post = forum.post(row["text"], at)
        if row["reported"]:
            forum.flag(post, random.randrange(100, 300), at=at + 60)
            forum.decide(post, fake_discourse.AGREED, at=at + 600)
            post.deleted = at + 600 if random.random() < 0.25 else None


def measure(posts, per_minute):
    with closing(fake_discourse.FakeDiscourse()) as forum, serving() as service:
        fill(forum, posts)
        forum.limit, asked = per_minute, Counter()
        forum.fault = lambda request: asked.update([request.path.split("/")[1]])
        keys = {"DISCOURSE_API_KEY": fake_discourse.KEY, "DISCOURSE_API_USERNAME": "fopu"}
        options = {"service": service.http.base_url, "rate-limit": per_minute, "data": service.data}
        flags = [f"--{name}={value}" for name, value in options.items()]
        connector = subprocess.Popen(
            [*FOPU, "connect", "discourse", forum.url, *flags],
            env={**os.environ, **keys, "FOPU_API_KEY": KEY},
        )
        try:
            seconds, megabytes, cpu = watch(service, psutil.Process(connector.pid), posts)
        finally:
            connector.terminate()
            connector.wait()
        ((stored,),) = service.query("SELECT count(*) FROM posts")
        file = next(service.data.glob("discourse-*.sqlite")).stat().st_size / 1e6
    least = 60 * asked.total() / per_minute
    print(f"{per_minute:,} requests a minute: {stored:,} posts in {seconds:,.0f} s")
    print(f"  the limit allows {least:,.0f} s for {dict(asked)}; refused {forum.limited} times")
    print(f"  processor {cpu:.0f} s; file {file:.0f} MB; MB in memory, by tenths: {megabytes}")


def watch(service, process, posts):
    began, megabytes = time.monotonic(), {}
    while process.status() != psutil.STATUS_ZOMBIE:
        time.sleep(1)
        for health in service.get("/v1/connectors")["connectors"]:
            tenth = 10 * health["counts"]["post"] // posts
            megabytes[tenth] = max(megabytes.get(tenth, 0), round(process.memory_info().rss / 1e6))
            if health["state"] == "following":
                return time.monotonic() - began, megabytes, sum(process.cpu_times()[:2])
    sys.exit("The connector stopped.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--per-minute", type=int, nargs="+", default=[60])
    arguments = parser.parse_args()
    for limit in arguments.per_minute:
        measure(arguments.posts, limit)
