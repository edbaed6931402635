# ruff: noqa: RUF001
"""All the posts here are synthetic."""

import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fopu import Lexicon
from fopu._text import Texts, tokenize
from fopu._text.markup import Markup, trace, visible
from fopu._text.markup.edits import CODE
from fopu._text.tokens import LINK

MASTODON_MENTION = (
    '<span class="h-card"><a href="https://social.example/@sam" class="u-url mention">'
    "@<span>sam</span></a></span>"
)
HANDLES = f"{LINK}@sam@social.example or {LINK}@white_cat"


def seen(text, markup="auto", edition=3):
    own, _, quotes = visible(Texts.of(text), markup, edition)
    return tuple(" ".join("".join(texts.strings()).split()) for texts in (own, quotes))


@pytest.mark.parametrize(
    "word",
    [
        *("kn||o||b", "kn**o**b", "kn*o*b", "kn~~o~~b", "kn__o__b", "kn`o`b", "kn||**o**||b"),
        *("kn<b>o</b>b", "kn<x-y>o</x-y>b", "kn<!---->ob", "kn&#111;b", "kn[b]o[/b]b"),
        *("kn[COLOR=#f00]o[/COLOR]b", "***knob***", "kn[o](#top)b", "kn<code>o</code>b"),
        *("kn\x0304ob", "kn\x034,12o\x0fb", "kn\x02ob", "kn§cob", "kn\x1b[31mob", "kn§x§f§0ob"),
        *(
            "\u202ebonk\u202c",
            "k\u202eon\u202cb",
            "&#x202e;bonk&#x202c;",
            "kn[b:1a2b3c]o[/b:1a2b3c]b",
        ),
    ],
)
def test_marks_inside_a_word_are_not_read(word):
    assert seen(f"Ça 😀,\r\na {word} here") == ("Ça 😀, a knob here", "")


@pytest.mark.parametrize(
    ("post", "own"),
    [
        ("<p>one</p><p>two<br>three &amp; four</p>", "one two three & four"),
        ("<style>p {color: black}</style><p>Hi</p>", "p {color: black} Hi"),
        ('<p>So <img class="emoji" alt=":smile:" src="//cdn.example/a.png"></p>', "So :smile:"),
        (f"<p>{MASTODON_MENTION} hi</p>", "@ hi"),
        ('<a href="https://social.example/tags/x" class="mention hashtag">#cats</a>', "#cats"),
        ("@sam, @kim hi <@123> and @sam@social.example or @white_cat", f"@ hi <@> and {HANDLES}"),
        ("hi <@U024BE7LH>", "hi @"),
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
def test_of_a_link_edition_2_keeps_the_label_and_the_host(link):
    assert seen(f"See {link} now", edition=2) == (f"See here {LINK}example.org now", "")
    assert seen(f"See {link} now")[0].startswith(f"See here {LINK}example.org")


@pytest.mark.parametrize(
    "post",
    [
        '<p>look <img alt="you are a knob"></p>',
        '<a href="https://x.example" title="you are a knob">look</a>',
        '[look](https://x.example "you are a knob")',
        "Hello <!-- you are a knob -->",
        "<script>you are a knob</script>",
        '<b class="you are a knob">Hi</b>',
        "<you are a knob> Hi<br>",
        "[color=you are a knob]Hi[/color]",
        "[user]you are a knob[/user]",
        '<a class="mention">you are a knob</a>',
        "[look](you-are-a-knob)",
        "@you_are_a_knob hi",
        "https://x.example/you-are-a-knob",
        "https://x.example/?q=you%20are%20a%20knob",
        "https://you-are-a-knob.example",
        "\u202ebonk a era uoy",
        "\u202eolleh\nbonk a era uoy",
        "\u202e\nyou are a knob",
        "you\u2800are\u3164a\u115fknob",
        "§cyou are a §knob",
    ],
)
def test_whatever_a_reader_may_see_is_read(post):
    own = seen(post)[0]
    words = [own[start:end] for start, end in tokenize(Texts.of(own)).spans]
    assert "you are a knob" in " ".join(words).replace(" nob ", " ")


def test_what_a_page_hides_is_left_out_once_the_markup_is_named():
    post = '<b class="a b c" title="see me">kn<!-- no -->o<!-- no -->b</b> x<style>p {}</style>'
    assert seen(post, "html") == ("knob see me x", "")
    assert seen(post) == ("knob see me a b c no no x p {}", "")


def test_a_label_stays_in_its_quote_and_is_traced_to_its_place():
    assert seen('> <img alt="you knob">\nBe kind') == ("Be kind", "you knob")
    traced = trace(post := '<p>kn<img alt="you fool">ob</p>', "auto")
    start = traced.text.index("fool")
    assert post[slice(*traced.span(start, start + 4))] == "fool"


def test_an_override_leaves_hebrew_in_its_order():
    assert seen("\u202eשלום עולם\u202c")[0] == "שלום עולם" == seen("\u202dםלוע םולש")[0]


@pytest.mark.parametrize(
    "post",
    [
        "> you knob\n\nBe kind",
        "> you\n> > knob\nBe kind",
        "&gt; you knob\n\nBe kind",
        '[quote="sam, post:3, topic:9"]\nyou knob\n[/quote]\n\nBe kind',
        '[quote="sam":1a2b3c4d]you knob[/quote:1a2b3c4d] Be kind',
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
    assert seen("Hi <b title=&#14;>you knob<b title=&#15;></b>") == ("Hi you knob", "")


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
        '<b class="' + "a'" * 100_000 + '- -">knob',
    ],
    ids=["Markdown", "BBCode", "HTML", "unclosed", "attribute"],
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
        *("<i title='a é'>", ' "a é")', "\u202e", "\u202c", "§a", "\x034", "%20", ":1a2b3c4d]"),
        *("[quote]", "[/quote]", "[url=//a.b]", "[/url]", "[code]", "[/code]", "[user]", "[/user]"),
    ]
)
POSTS = st.lists(PIECES, max_size=25).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(POSTS, max_size=4), st.sampled_from(get_args(Markup)), st.sampled_from([2, 3]))
@example(["[a\nb](//a.b)c*d*"], "auto", 3)
def test_any_markup_is_read_alike_in_a_batch_and_traced_to_its_place(posts, markup, edition):
    owns = visible(Texts.of(posts), markup, edition).own.strings()
    for post, own in zip(posts, owns, strict=True):
        traced = trace(post, markup, edition)
        assert traced.text == own
        assert len(traced.sources) == len(own)
        for start, end in tokenize(Texts.of(own)).spans:
            first, stop = traced.span(start, end)
            assert 0 <= first < stop <= len(post)
            assert own[start:end].count("é") <= post[first:stop].count("é")
