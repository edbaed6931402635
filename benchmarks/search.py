"""Time the desk's search among many stored posts.

    python benchmarks/search.py wiki.parquet
    python benchmarks/search.py wiki.parquet --database postgresql://user@127.0.0.1/empty

The posts go round the file's `text` column as often as it takes.
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from fastapi.testclient import TestClient

from fopu._service.events import Post
from fopu._service.server import prepare
from fopu._service.settings import Settings
from fopu._service.storage import connect, search
from fopu._service.web.app import create_app
from fopu._service.web.keys import Keys
from fopu._service.web.replica import Replica

AUTHORS, POSTS_IN_A_THREAD, TRIES = 5_000, 30, 20


def post(row, texts):
    thread = f"topic-{row // POSTS_IN_A_THREAD}"
    place = {"author": f"user{row % AUTHORS}", "url": f"https://forum.example/{thread}/{row}"}
    return Post(type="post", id=f"p{row}", text=texts[row % len(texts)], thread=thread, **place)


def queries(texts, count):
    rng = np.random.default_rng(0)
    some = [post(row, texts) for row in rng.integers(count, size=TRIES)]
    words = Counter(word for text in texts for word in search.words_of(text))
    ranked = [word for word, _ in words.most_common()]
    return {
        "an id": [each.id for each in some],
        "a link": [each.url for each in some],
        "an author": [each.author for each in some],
        "a common word": ranked[:TRIES],
        "a rare word": ranked[-TRIES:],
        "a word in no post": [f"zq{n}qz" for n in range(TRIES)],
        "three middling words": [" ".join(rng.choice(ranked[100:1000], 3)) for _ in some],
        "a post's first ten words": [" ".join(each.text.split()[:10])[:200] for each in some],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--database", help="an empty one; by default, SQLite")
    options = parser.parse_args()
    texts = pq.read_table(options.file, columns=["text"])["text"].to_pylist()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(Path(folder), options.database)
        with closing(connect(settings, patience=600)) as database:
            prepare(database, None)
            replica, keys = Replica(settings, database), Keys({})
            for start in range(0, options.posts, 1_000):
                rows = range(start, min(start + 1_000, options.posts))
                replica.record([post(row, texts) for row in rows])
                search.index_next(database)
            headers = {"Authorization": f"Bearer {keys.make(settings.data)}"}
            http = TestClient(create_app(replica, keys), headers=headers)

            def milliseconds(path, **request):
                began = time.perf_counter()
                http.request(
                    "POST" if "json" in request else "GET", path, **request
                ).raise_for_status()
                return 1000 * (time.perf_counter() - began)

            milliseconds("/v1/posts/search", json={"query": "the"})  # loads the kernels
            asked = queries(texts, options.posts)
            times = {
                kind: [milliseconds("/v1/posts/search", json={"query": it}) for it in some]
                for kind, some in asked.items()
            }
            cards = [milliseconds("/v1/posts/card", params={"id": it}) for it in asked["an id"]]
    print(f"| among {options.posts:,} posts | median ms | longest ms |\n|---|--:|--:|")
    for kind, each in (times | {"opening a post's card": cards}).items():
        print(f"| {kind} | {np.median(each):.0f} | {max(each):.0f} |")


if __name__ == "__main__":
    main()
