"""All the posts here are synthetic."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fopu import Lexicon
from fopu._text import Texts, tokenize
from fopu._text.markup import steps, trace, visible
from fopu._text.markup.edits import CODE
from fopu._text.tokens import LINK

MASTODON_MENTION = (
    '<span class="h-card"><a href="https://social.example/@sam" class="u-url mention">'
    "@<span>sam</span></a></span>"
)


def seen(text, markup="auto"):
    own, _, quotes = visible(Texts.of(text), markup)
    return tuple(" ".join("".join(texts.strings()).split()) for texts in (own, quotes))


@pytest.mark.parametrize(
    "word",
    [
        *("kn||o||b", "kn**o**b", "kn*o*b", "kn~~o~~b", "kn__o__b", "kn`o`b", "kn||**o**||b"),
        *("kn<b>o</b>b", "kn<x-y>o</x-y>b", "kn<!-- hi -->ob", "kn&#111;b", "kn[b]o[/b]b"),
        *("kn[COLOR=#f00]o[/COLOR]b", "***knob***", "kn[o](#top)b", "kn<code>o</code>b"),
    ],
)
def test_marks_inside_a_word_are_not_read(word):
    assert seen(f"Ça 😀,\r\na {word} here") == ("Ça 😀, a knob here", "")


@pytest.mark.parametrize(
    ("post", "own"),
    [
        ("<p>one</p><p>two<br>three &amp; four</p>", "one two three & four"),
        ("<style>p {color: black}</style><p>Hi</p>", "Hi"),
        ('<p>So <img class="emoji" alt=":smile:" src="//cdn.example/a.png"></p>', "So :smile:"),
        (f"<p>{MASTODON_MENTION} hi</p>", "@ hi"),
        ('<a href="https://social.example/tags/x" class="mention hashtag">#cats</a>', "#cats"),
        ("@sam, @kim hi <@123> and @sam@social.example or @white_cat", "@ hi <@> and @ or @"),
        ("[user=7]Sam[/user] hi", "@ hi"),
        ("[list][*]one[*]two[/list]", "one two"),
        (r"f\*\*k", "f**k"),
        ("`you knob`", f"{CODE} you knob"),
        ("```\nyou knob\n```", f"{CODE} you knob"),
        ("`<!-- you knob -->`", f"{CODE} !-- you knob -->"),
        ("[code]<!-- you knob -->[/code]", f"{CODE} !-- you knob -->"),
        ("<pre><code>you knob</code></pre>", f"{CODE} you knob"),
        ("Well\n\n    you kn**o**b", "Well you knob"),
        ("kn[o](https://example.org)b", f"knob {LINK}example.org"),
    ],
)
def test_a_post_is_read_as_it_is_shown(post, own):
    assert seen(post) == (own, "")


@pytest.mark.parametrize(
    "link",
    [
        "here https://www.Example.org/white/3fb7?q=1",
        "here www.example.org",
        "here <https://example.org/a>",
        '[here](https://example.org/a "title")',
        '<a href="https://example.org/a?b=1&amp;c=2">here</a>',
        'here <a href="https://example.org/ab"><span>https://</span>example.org/a<i>b</i></a>',
        "[url=https://example.org/a]here[/url]",
        "here [url]https://example.org/a[/url]",
    ],
)
def test_of_a_link_the_label_and_the_host_stay(link):
    assert seen(f"See {link} now") == (f"See here {LINK}example.org now", "")


@pytest.mark.parametrize(
    "post",
    [
        "> you knob\n\nBe kind",
        "> you\n> > knob\nBe kind",
        "&gt; you knob\n\nBe kind",
        '[quote="sam, post:3, topic:9"]\nyou knob\n[/quote]\n\nBe kind',
        "Be [QUOTE=sam][quote]you[/quote] knob[/QUOTE] kind",
        "<blockquote>you <b>knob</b></blockquote><p>Be kind</p>",
        '<aside class="quote"><blockquote><p>you knob</p></blockquote></aside><p>Be kind</p>',
    ],
)
def test_a_quote_is_set_apart(post):
    assert seen(post) == ("Be kind", "you knob")


def test_a_post_with_no_words_of_its_own_is_its_quote():
    assert seen("> you knob") == ("you knob", "you knob")
    assert seen("[quote]you knob[/quote] !") == ("you knob !", "you knob")


def test_a_quote_that_is_never_closed_hides_nothing():
    assert seen("Hi <blockquote>you knob") == ("Hi you knob", "")
    assert seen("Hi \x0eyou knob\x0f") == ("Hi you knob", "")


PROSE = [
    ":::Indented, as on a wiki.\n* One\n* Two ~~~~",
    "2 * 3 * 4 < 5, and <user> wrote a <b and c> d [sic] to AT&T",
    ">_< you @sshole, write to sam@example.org. Awww.so cute",
]


@pytest.mark.parametrize("post", [*PROSE, "f*ck this sh*t, f**k this s**t"])
def test_prose_is_left_alone(post):
    assert visible(Texts.of(post), "auto").own.strings() == [post]


def test_prose_loads_no_parser():
    program = (
        f"import sys, fopu; fopu.Lexicon.identity().match({PROSE!r});"
        "sys.exit(bool({'bbcode', 'pyromark', 'turbohtml'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("markup", "own"),
    [
        ("auto", "a b c"),
        ("html", "a **b** [i]c[/i]"),
        ("markdown", "a b [i]c[/i]"),
        ("bbcode", "<b>a</b> **b** c"),
        ("none", "<b>a</b> **b** [i]c[/i]"),
    ],
)
def test_the_markup_can_be_named(markup, own):
    assert seen("<b>a</b> **b** [i]c[/i]", markup) == (own, "")


def test_the_lexicon_sees_what_a_reader_does():
    lexicon = Lexicon.identity()
    assert not lexicon.match(['<p style="background:white">Hi</p>', "> Muslims\n\nNo"]).any()
    post = '<p class="black">😀 &amp; a Mus<b>l</b>im</p>'
    assert [post[start:end] for start, end, _ in lexicon.spans(post)] == ["Mus<b>l</b>im"]


@pytest.mark.parametrize(
    "post",
    [
        ">" * 10_000 + " knob\n" + "a *b*\n" * 1000,
        "[quote]" * 10_000 + "knob" + "[/quote]" * 10_000,
        "<blockquote>" * 10_000 + "knob",
        "</b>knob <a href='" * 10_000,
    ],
    ids=["Markdown", "BBCode", "HTML", "unclosed"],
)
def test_deep_or_broken_markup_is_still_read(post):
    assert "knob" in " ".join(seen(post))


PIECES = st.sampled_from(
    [
        *"*_~`|<>[]()!\\&@#=/\"' \n\r\t\0\x0e\x0fé😀ab",
        *(
            "**",
            "||",
            "```",
            "> ",
            "- ",
            "\n\n",
            "](",
            "![",
            "[a]: ",
            "&amp;",
            "&#10;",
            "http://a.b",
        ),
        *("<b>", "</b>", "<a href=//a.b>", "<a class=mention>", "</a>", "<img src=//a.b>", "<!--"),
        *("-->", "<code>", "<script>", "</script>", "<blockquote>", "</blockquote>", "<![CDATA["),
        *("[quote]", "[/quote]", "[url=//a.b]", "[/url]", "[code]", "[/code]", "[user]", "[/user]"),
    ]
)
POSTS = st.lists(PIECES, max_size=25).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(POSTS, max_size=4), st.sampled_from(list(steps.STEPS)))
@example(["[a\nb](//a.b)c*d*"], "auto")
def test_any_markup_is_read_alike_in_a_batch_and_traced_to_its_place(posts, markup):
    for post, own in zip(posts, visible(Texts.of(posts), markup).own.strings(), strict=True):
        traced = trace(post, markup)
        assert traced.text == own
        assert len(traced.sources) == len(own)
        assert (np.diff(traced.sources, axis=0) >= 0).all()
        for start, end in tokenize(Texts.of(own)).spans:
            first, stop = traced.span(start, end)
            assert 0 <= first < stop <= len(post)
            assert own[start:end].count("é") <= post[first:stop].count("é")
