"""Measure `fopu serve` on loopback while it learns.

    python benchmarks/service.py wiki.parquet

The file needs `text` and a true `label`. Labels only simulate the reports and mark the result.
"""

import argparse
import asyncio
import gc
import json
import os
import re
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import fopu

FOPU = [sys.executable, "-m", "fopu"]
KEY = secrets.token_hex(16)
BATCH = 1_000
MEAN_LAG = 2_000  # posts between a post and its report


class Service:
    def __init__(self, process, port, data):
        self.process, self.port, self.data = psutil.Process(process.pid), port, data
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {KEY}"},
            timeout=120,
            trust_env=False,
        )

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def send(self, events):
        for start in range(0, len(events), BATCH):
            self.http.post("/v1/events", json=events[start : start + BATCH]).raise_for_status()

    def query(self, sql):
        with closing(sqlite3.connect(self.data / "fopu.sqlite", timeout=60)) as connection:
            return connection.execute(sql).fetchall()

    def posts_learned(self):
        return self.query("SELECT post_cursor FROM progress")[0][0]

    def processor_seconds(self):
        return np.array(
            [sum(it.cpu_times()[:2]) for it in (self.process, *self.process.children())]
        )

    def megabytes(self):
        return [each.memory_info().rss / 1e6 for each in (self.process, *self.process.children())]


@contextmanager
def serving(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as output:
            process = subprocess.Popen(
                [*FOPU, "serve", *map(str, arguments), "--data", folder, "--port", "0"],
                stderr=output,
                env={**os.environ, "FOPU_API_KEY": KEY, "FOPU_DATABASE": ""},
            )
        try:
            while "is learning" not in log.read_text():
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield Service(process, int(re.search(r"1:(\d+)\n", log.read_text())[1]), Path(folder))
        finally:
            process.terminate()
            process.wait()


def post(row, text):
    return {"type": "post", "id": int(row), "text": text}


def report(row):
    return {"type": "report", "id": int(row), "reporter": f"reader-{row}"}


def batches_on_time(texts, reported, count, size=BATCH):
    """`count` events in all, going round the texts as often as it takes."""
    events, row = [], 0
    for _ in range(count // size):
        while len(events) < size:
            events.append(post(row, f"{texts[row % len(texts)]} {row}"))
            if reported[row % len(texts)]:
                events.append(report(row))
            row += 1
        yield events[:size]
        del events[:size]


async def offer(port, path, bodies, rate):
    """Send on a fixed schedule. For each request, the milliseconds that it left late, and then
    those until its answer was read.
    """
    requests = [
        b"POST %b HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %b\r\n"
        b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
        % (path.encode(), KEY.encode(), len(body), body)
        for body in bodies
    ]
    idle = asyncio.Queue()
    for _ in range(32):
        idle.put_nowait(await asyncio.open_connection("127.0.0.1", port))

    async def call(request, due):
        started = time.perf_counter()
        reader, writer = await idle.get()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(answer.decode())
        idle.put_nowait((reader, writer))
        return started - due, time.perf_counter() - started

    began, calls = time.perf_counter() + 0.5, []
    for number, request in enumerate(requests):
        due = began + number / rate
        await asyncio.sleep(due - time.perf_counter())
        calls.append(asyncio.create_task(call(request, due)))
    seconds = await asyncio.gather(*calls)
    while not idle.empty():
        idle.get_nowait()[1].close()
    return 1000 * np.array(seconds).T


def latency(model, texts, reported, seconds):
    scores = [json.dumps({"texts": [texts[n % len(texts)]]}).encode() for n in range(500 * seconds)]
    events = [json.dumps(b).encode() for b in batches_on_time(texts, reported, 1000 * seconds, 100)]
    with serving(model, "--wait", 0, "--checkpoint-every", 10) as service:

        async def moderate():
            await asyncio.sleep(seconds / 3)
            verdicts = [json.dumps({"id": n, "upheld": True}).encode() for n in range(seconds)]
            await asyncio.gather(
                offer(service.port, "/v1/reviews/sample", [b""], 1),
                offer(service.port, "/v1/reviews/verdict", verdicts, 2),
            )

        async def together():
            return await asyncio.gather(
                offer(service.port, "/v1/score", scores, 500),
                offer(service.port, "/v1/events", events, 10),
                moderate(),
            )

        gc.disable()  # or the generator's own pauses would count against the service
        (late, waits), *_ = asyncio.run(together())
        gc.enable()
        learned, version = service.posts_learned(), service.get("/healthz")["model_version"]
    median, p99 = np.percentile(waits, [50, 99])
    yield (
        f"500 single texts a second for {seconds} s, through {learned:,} posts learned, "
        f"{version - 1} version swaps, {seconds} verdicts and the first sample",
        f"median {median:.1f} ms, p99 {p99:.1f} ms, longest {waits.max():.0f} ms",
    )
    yield "How late the generator itself sent them", f"p99 {np.percentile(late, 99):.1f} ms"


def queue_times(service):
    """The median and longest time to open a queue, as a list or at a post, with any filter."""
    reporter = service.get("/v1/reviews?queue=reported")["cases"][0]["reporters"][0]
    filters = {}, {"group": "sexuality"}, {"reason": "other"}, {"reporter": reporter}
    seconds = []
    for queue, chosen, _ in product(["unreported", "reported", "hidden"], filters, range(3)):
        asked = {"queue": queue, **chosen}
        listing = service.http.get("/v1/reviews", params=asked)
        taking = service.http.post("/v1/reviews/next", json={**asked, "seat": "benchmark"})
        seconds += [each.raise_for_status().elapsed.total_seconds() for each in (listing, taking)]
    return 1000 * np.median(seconds), 1000 * max(seconds)


def throughput(model, texts, reported, count):
    memory = []
    with serving(model, "--wait", 0, "--checkpoint-every", 10) as service:
        began, idle = time.perf_counter(), service.processor_seconds()
        for batch in batches_on_time(texts, reported, count):
            service.send(batch)
            memory.append((service.posts_learned(), *service.megabytes()))
        acknowledged = time.perf_counter() - began
        ((posts,),) = service.query("SELECT max(key) FROM posts")
        while memory[-1][0] < posts:
            time.sleep(0.2)
            memory.append((service.posts_learned(), *service.megabytes()))
        learned = time.perf_counter() - began
        server, learner = count / (service.processor_seconds() - idle)
        cases = sum(service.get("/v1/reviews")["open"].values())
        median, longest = queue_times(service)
    yield (
        f"{count:,} events in batches of {BATCH:,}",
        f"{count / acknowledged:,.0f} a second acknowledged, {count / learned:,.0f} learned",
    )
    yield "The same, by processor time", f"{server:,.0f} a second stored, {learner:,.0f} learned"
    yield (
        f"Opening a queue, with {posts:,} posts stored and {cases:,} of them open",
        f"median {median:.0f} ms, longest {longest:.0f} ms",
    )
    samples = np.array([row for row in memory if len(row) == 3])
    quarters = np.minimum(4 * samples[:, 0] // posts, 3)
    for column, name in ((1, "server"), (2, "learner")):
        peaks = [f"{samples[quarters == each, column].max():.0f}" for each in range(4)]
        yield f"The {name}'s peak memory in each quarter of them", f"{', '.join(peaks)} MB"


def stream_late(service, texts, reported, wait, pace, rng):
    """Reports lag their posts, a tenth of them come twice, and every batch is shuffled."""
    rows = np.flatnonzero(reported)
    rows = np.concatenate([rows, rng.choice(rows, len(rows) // 10)])
    arrivals = np.minimum(rows + rng.exponential(MEAN_LAG, len(rows)), len(texts) - 1)
    began = time.perf_counter()
    for start in range(0, len(texts), 500):
        events = [post(row, texts[row]) for row in range(start, min(start + 500, len(texts)))]
        events += map(report, rows[(arrivals >= start) & (arrivals < start + 500)])
        time.sleep(max(began + start / pace - time.perf_counter(), 0))
        while not wait and service.posts_learned() < start:  # or a slow learner would be the wait
            time.sleep(0.05)
        service.send(rng.permutation(events).tolist())
    saved = """SELECT post_cursor = (SELECT max(key) FROM posts)
               AND event_cursor = (SELECT max(key) FROM events)
               AND lesson = (SELECT max(lesson) FROM versions) FROM progress"""
    while not service.query(saved)[0][0]:
        time.sleep(0.5)


def parity(model, texts, reported, unseen, labels, pace, rng):
    def f1(path):
        flagged = fopu.load(path).flag(unseen)
        return 2 * (flagged & labels).sum() / (flagged.sum() + labels.sum())

    yield f"`fopu train` on {len(texts):,} posts", f"F1 {f1(model):.3f}"
    for wait in (2 * MEAN_LAG / pace, 0):
        with serving("--wait", wait, "--checkpoint-every", 10) as service:
            stream_late(service, texts, reported, wait, pace, rng)
            served = service.get("/v1/models")["served"]
            download = model.with_name("served.fopu")
            download.write_bytes(service.http.get(f"/v1/models/{served}/file").content)
            lessons = service.query("SELECT content FROM lessons")
        late = sum(len(json.loads(content)["correct"]) for (content,) in lessons)
        yield (
            f"The same posts streamed and shuffled, with {late / reported.sum():.0%} of the "
            "reports too late for the wait",
            f"F1 {f1(download):.3f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parts = ["latency", "throughput", "parity"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=int, default=30, help="of scoring")
    parser.add_argument("--events", type=int, default=1_100_000)
    parser.add_argument("--pace", type=int, default=3_000, help="posts a second, when streaming")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rng = np.random.default_rng(options.seed)
    table = pq.read_table(options.file, columns=["text", "label"])
    table = table.take(rng.permutation(len(table)))
    texts, labels = table["text"].to_pylist(), table["label"].to_numpy() == 1
    cut = len(texts) * 4 // 5
    seen, reported = texts[:cut], labels[:cut] & (rng.random(cut) < 0.5)
    with tempfile.TemporaryDirectory() as folder:
        posts, model = Path(folder, "posts.parquet"), Path(folder, "model.fopu")
        pq.write_table(pa.table({"text": seen, "reported": reported}), posts)
        subprocess.run([*FOPU, "train", posts, "-o", model], check=True, capture_output=True)
        runs = {
            "latency": latency(model, seen, reported, options.seconds),
            "throughput": throughput(model, seen, reported, options.events),
            "parity": parity(model, seen, reported, texts[cut:], labels[cut:], options.pace, rng),
        }
        print("| load | result |\n|---|---|")
        for part in options.only:
            for load, result in runs[part]:
                print(f"| {load} | {result} |", flush=True)


if __name__ == "__main__":
    main()
