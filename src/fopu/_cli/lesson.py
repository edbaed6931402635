"""One sitting of `fopu teach`."""

import copy
import heapq
import json
import sys
import textwrap
import warnings
from pathlib import Path

import typer

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError, FopuWarning
from fopu._cli.describing import counted
from fopu._cli.printing import progress_bar, say
from fopu._files.jobs.base_column import base_column, base_scores
from fopu._files.tables import Source
from fopu._models.moderator import Moderator
from fopu._models.teaching import Answer, teach
from fopu._models.views import parts_of
from fopu._text import Texts
from fopu._text.markup import visible

Posts = dict[str, float | None]  # each text, and its score where the model's base is a column

_ROUND = 10  # the model learns after so many answers, and picks anew
_POSTS_AT_A_TIME = 100
_LONGEST_SHOWN = 2000
_KEYS = "y: breaks the rules   n: fine   s: skip   u: undo   q: save and quit"


def sample_of(source: Source, column: str, model: Moderator, size: int | None) -> Posts:
    """The posts with the lowest hashes: a random sample, and the same at every sitting."""
    size = size or (2000 if parts_of(model)[0].asks_a_network else 50_000)
    base, kept = base_column(model, source), list[tuple[int, str, float | None]]()
    for batch in source.batches([column, *filter(None, [base])]):
        texts, scores = Texts.of(batch.texts(column)), base_scores(batch, base)
        given = [None] * len(texts) if scores is None else scores.tolist()
        rows = zip(texts.keys().tolist(), texts.strings(), given, strict=True)
        kept = heapq.nsmallest(size, {*kept, *(row for row in rows if row[1].strip())})
    if not kept:
        raise FopuError(f"{column!r} is empty in every row. --text names another column.")
    return {text: score for _, text, score in kept}


class Lesson:
    """The model is always the first one plus the answers so far, so any answer can be undone.

    Each answer goes to a file beside the model at once. If the terminal or the machine dies, the
    next sitting finds them there.
    """

    def __init__(self, model: Moderator, posts: Posts, output: Path) -> None:
        self._first, self._posts, self._output = model, posts, output
        self._journal = output.with_name(f"{output.name}.answers")
        self._answers = self._unsaved_answers()
        self._skipped: set[str] = set()
        self._reasons = dict(zip("123456789", model.reasons, strict=False))

    def run(self) -> None:
        self._write_journal()  # so that a folder that takes no file is found before any work
        try:
            self._read_posts()
            say(_KEYS)
            if self._reasons:
                listed = "   ".join(f"{key}: {name}" for key, name in self._reasons.items())
                say(f"Or uphold for a reason.   {listed}")
            self._ask_all()
        except (KeyboardInterrupt, EOFError):
            say()
        if self._answers:
            self._taught().save(self._output)
        self._journal.unlink()
        kept = f"Saved {self._output}, with {counted(len(self._answers), 'new verdict')}."
        say(kept if self._answers else "No verdicts, so nothing was saved.")

    def _read_posts(self) -> None:
        """A Transformer takes minutes over its first reading, which is then cached."""
        if parts_of(self._first)[0].asks_a_network:
            texts = list(self._posts)
            with progress_bar("Reading", len(texts), "posts") as advance:
                for start in range(0, len(texts), _POSTS_AT_A_TIME):
                    some = texts[start : start + _POSTS_AT_A_TIME]
                    self._first.assess(some, base_scores=self._scores_of(some))
                    advance(len(some))

    def _ask_all(self) -> None:
        waiting: list[str] = []
        while waiting := waiting or self._picked():
            key = self._ask(waiting[0])
            if key == "q":
                return
            if key == "s":
                self._skipped.add(waiting.pop(0))
            elif key == "u":
                waiting.insert(0, self._answers.pop().text)
            else:
                text = waiting.pop(0)
                reason = self._reasons.get(key)
                self._answers.append(Answer(text, key != "n", reason, self._posts.get(text)))
            self._write_journal()
        say("\nThere are no more posts to ask about.")

    def _ask(self, text: str) -> str:
        seen = visible(Texts.of(text), "auto").own.string(0).strip()
        shown = seen if len(seen) <= _LONGEST_SHOWN else f"{seen[:_LONGEST_SHOWN]} [...]"
        say(f"\nPost {len(self._answers) + 1}")
        say(textwrap.indent(shown, "  | ", lambda _: True))
        meanings = {"y": "upheld", "n": "fine", "s": "skipped", "q": "quit"} | self._reasons
        meanings |= {"u": "last answer undone"} if self._answers else {}
        while (key := _key()) not in meanings:
            if key.strip():
                say(_KEYS)
        say(f"  {meanings[key]}")
        return key

    def _picked(self) -> list[str]:
        done = self._skipped | {each.text for each in self._answers}
        texts = [text for text in self._posts if text not in done]
        rows = self._taught().pick(texts, _ROUND, base_scores=self._scores_of(texts))
        return [texts[row] for row in rows]

    def _taught(self) -> Moderator:
        model = copy.deepcopy(self._first)
        with warnings.catch_warnings(action="ignore", category=FopuWarning):
            for start in range(0, len(self._answers), _ROUND):
                teach(model, self._answers[start : start + _ROUND])
        return model

    def _scores_of(self, texts: list[str]) -> list[float | None] | None:
        has_scores = None not in self._posts.values()
        return [self._posts[text] for text in texts] if has_scores else None

    def _write_journal(self) -> None:
        with atomic_path(self._journal) as scratch:
            scratch.write_text(json.dumps(self._answers), "utf-8")

    def _unsaved_answers(self) -> list[Answer]:
        if not self._journal.exists():
            return []
        try:
            answers = [Answer(*each) for each in json.loads(self._journal.read_bytes())]
        except (TypeError, ValueError) as error:
            raise FopuError(f"{self._journal} holds no answers. Move it away.") from error
        if answers:
            say(f"Going on with {counted(len(answers), 'answer')} from {self._journal}.")
        return answers


def _key() -> str:
    sys.stdout.flush()
    key = typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
    if not key:
        raise EOFError
    return key.lower()
