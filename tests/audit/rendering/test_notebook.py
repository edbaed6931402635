"""What a notebook shows of audits and summaries."""

import io
import re

import numpy as np
import pytest
from matplotlib import pyplot

import fopu

NAME = r"<script>$\oops{$"


@pytest.fixture(scope="module")
def biased(world):
    rows = world(shift=1.5)
    return rows, np.where(rows.member, NAME, "rest")


def cells(html):
    return re.findall("<td>(.*?)</td>", html)


def test_an_audit_shows_each_gap_with_its_range_and_verdict(biased):
    rows, groups = biased
    audit = rows.audit(groups=groups)
    html, gap = audit._repr_html_(), audit.groups[NAME].answers["false_flags"].gap
    expected = "{:+.1f} points ({:+.1f} to {:+.1f}): gap".format(*np.multiply(gap.values(), 100))
    assert cells(html)[:3] == [r"&lt;script&gt;$\oops{$", f"{rows.member.sum():,}", expected]
    assert "<script" not in html


def test_a_comparison_shows_its_changes(biased):
    rows, groups = biased
    fairer = rows.scores / (rows.scores + np.exp(1.5 * rows.member) * (1 - rows.scores))
    html = fopu.compare(rows.scores, fairer, labels=rows.label, groups=groups)._repr_html_()
    at = cells(html).index(r"&lt;script&gt;$\oops{$: gap in false flags")
    assert cells(html)[at + 1].endswith("better")
    assert "<script" not in html


def test_the_plot_marks_the_gaps_and_takes_names_as_text(biased):
    rows, groups = biased
    audit = rows.audit(groups=groups)
    figure = audit.plot()
    figure.savefig(io.BytesIO())
    pyplot.close(figure)
    marks = [line.get_xydata()[0].tolist() for line in figure.axes[0].lines[1:]]
    gaps = [audit.groups[name].answers["false_flags"].gap.estimate for name in audit.worst_first]
    assert marks == [[100 * gap, row] for row, gap in enumerate(gaps)]
    assert figure.axes[0].get_yticklabels()[0].get_text() == NAME
    with pytest.raises(fopu.FopuError, match="no groups"):
        rows.audit(groups=None).plot()


def test_a_summary_shows_its_ranges_and_groups(moderator):
    summary = moderator.summary()
    shown = cells(summary._repr_html_())
    assert "{:.1%} to {:.1%}".format(*summary.ranges.precision) in shown
    assert {group.name for group in summary.groups} < set(shown)
    assert "unknown" in cells(fopu.Moderator().summary()._repr_html_())
