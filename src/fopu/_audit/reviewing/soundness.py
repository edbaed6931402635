"""Were the sheets filled in as they ask, and do the reviewers agree?"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fopu._audit import words
from fopu._audit.results import Agreement
from fopu._audit.reviewing.lines import Line
from fopu._audit.reviewing.sheet import UNSURE
from fopu._base.arrays import Floats
from fopu._core.findings.summary import Notice

_FEW = 0.05  # a share of the posts
_TELLING = 10  # posts, for one answer to all of them to be no accident
_POOR_KAPPA = 0.4


def doubt_about_blanks(draw: Sequence[Line]) -> str | None:
    """Stopping early keeps a shuffled sample fair. Filling in one kind of answer does not."""
    seen = {each.place for each in draw if each.seen}
    verdicts = list({each.place: each.verdict for each in draw if each.answered}.values())
    blanks, yes = max(seen, default=0) - len(seen), sum(verdicts)
    rarer = min(yes, len(verdicts) - yes)
    if not verdicts or blanks <= 3 * rarer or (rarer and blanks < 0.2 * max(seen)):
        return None
    said, other = ("yes", "no") if yes > rarer else ("no", "yes")
    return (
        f"{'Nearly every' if rarer else 'Every'} verdict in {draw[0].reviewer} is “{said}”, and "
        f"{blanks:,} posts among them are blank or deleted. Does a blank mean “{other}”? Then fill "
        f"that in, or “{UNSURE}”: a blank counts as not yet read, and would skew every figure."
    )


def doubt_about_answers(reviewer: str, verdicts: Floats, signs: Floats) -> str | None:
    """`signs` counts what speaks against each post: a flag, and a report."""
    suspect, unsuspected = verdicts[signs > 0], verdicts[signs == 0]
    if len(suspect) >= _TELLING and max(verdicts.mean(), suspect.mean()) < _FEW:
        return (
            f"{reviewer} says “no” to {(suspect == 0).sum():,} of the {len(suspect):,} posts that "
            "were flagged or reported. Was the column filled in without reading them?"
        )
    if len(unsuspected) >= _TELLING and min(verdicts.mean(), unsuspected.mean()) > 1 - _FEW:
        return (
            f"{reviewer} says “yes” to {unsuspected.sum():,.0f} of the {len(unsuspected):,} posts "
            "that nobody flagged or reported. Was the column filled in without reading them?"
        )
    if not (verdicts.std() and signs.std()) or (len(unsuspected) and unsuspected.mean() <= 0.5):
        return None
    if np.corrcoef(verdicts, signs)[0, 1] * len(signs) ** 0.5 < -2:
        return (
            f"{reviewer} seems to be filled in backwards: the more a post was flagged and "
            "reported, the less often it has a “yes”. A “yes” means that it breaks the rules."
        )
    return None


def agreement_in(posts: Iterable[Sequence[Line]]) -> Agreement | None:
    counted = [(sum(it.verdict for it in each), len(each)) for each in posts if len(each) > 1]
    if not counted:
        return None
    yes, all_ = np.array(counted).T
    share = float(1 - (2 * yes * (all_ - yes) / (all_ * (all_ - 1))).mean())
    by_chance = float((np.array([yes / all_, 1 - yes / all_]).mean(1) ** 2).sum())
    kappa = (share - by_chance) / (1 - by_chance) if by_chance < 1 else None
    return Agreement(len(counted), share, kappa)


def in_words(agreement: Agreement) -> str:
    posts = words.counted(agreement.posts, "post")
    found = f"The reviewers agree on {agreement.share:.0%} of the {posts} that several judged"
    if agreement.kappa is None:
        return f"{found}."
    return (
        f"{found} (kappa {agreement.kappa:.2f}, where 0 is chance and 1 is full agreement). The "
        "majority decides, and a tie counts as half."
    )


def notices(draws: Iterable[Sequence[Line]], agreement: Agreement | None) -> Iterator[Notice]:
    for draw in draws:
        answered = len({each.place for each in draw if each.answered})
        if not answered:
            yield Notice("review", f"{draw[0].reviewer} has no verdicts yet. Fill it in.")
        elif (read := max(it.place for it in draw if it.seen)) * (1 - _FEW) > answered:
            yield Notice(
                "review",
                f"In {draw[0].reviewer}, {read - answered:,} of the first {read:,} posts drawn "
                "have no verdict. Answer them too: skipping hard posts skews the figures.",
            )
    if agreement and agreement.kappa is not None and agreement.kappa < _POOR_KAPPA:
        advice = "The ranges take verdicts to be right, so talk the rules over and review again."
        yield Notice("disagreement", f"{in_words(agreement)} {advice}")
