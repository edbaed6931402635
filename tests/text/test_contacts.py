"""All the posts, links and numbers here are synthetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import Moderator
from fopu._text import Texts
from fopu._text.contacts import _COLUMNS as COLUMNS
from fopu._text.contacts import contacts_in
from fopu._text.markup import visible


def features(post):
    """Those of the whole contact, and those that it shares with others."""
    found = contacts_in(visible(Texts.of(post), "auto").own)
    return set(found.keys[found.values == 1].tolist()), set(found.keys[found.values < 1].tolist())


@pytest.mark.parametrize(
    "posts",
    [
        ["t.me/+AbC123", "Join (https://t.me/+AbC123).", "[in](http://www.t.me/+AbC123/?ref=7)"],
        ["win.pages.example", '<a href="https://WIN.pages.example/?utm_source=a">win</a>'],
        ["Ask @coin_desk, now", "DM me: @Coin_Desk"],
        ["Call +44 7700 900123.", "07700-900-123 now", "on (0)7700 900 123"],
        ["mail ann@mail.example!", "(Ann@mail.example)"],
    ],
)
def test_a_contact_is_the_same_however_it_is_written(posts):
    first, *others = (features(post)[0] for post in posts)
    assert len(first) == COLUMNS
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("t.me/+AbC123", "t.me/+Xyz789", 2),
        ("youtube.com/watch?v=a", "youtube.com/watch?v=b", 3),
        ("win.pages.example", "blog.pages.example", 1),
        ("a.shop.co.uk", "b.shop.co.uk", 1),
        ("shop.co.uk", "news.co.uk", 0),
        ("ann.github.io", "bob.github.io", 0),
    ],
)
def test_two_links_share_only_their_domain_host_and_folder(one, other, shared):
    (whole, parts), (other_whole, other_parts) = features(one), features(other)
    assert (len(whole | other_whole), len(parts & other_parts)) == (2 * COLUMNS, shared)


@pytest.mark.parametrize(
    "post", ["@ann_b hello", "see notes.txt, e.g. now", "2024-05-01", "1914-1918", "192.0.2.144"]
)
def test_an_addressee_a_file_or_a_date_is_no_contact(post):
    assert features(post) == (set(), set())


@given(st.lists(st.text("a.@1 -/?é🔗") | st.sampled_from(["a.com", "1234567"])))
def test_a_batch_is_its_texts_one_by_one(texts):
    alone = [key for text in texts for key in contacts_in(Texts.of(text)).keys.tolist()]
    assert contacts_in(Texts.of(texts)).keys.tolist() == alone


@pytest.mark.parametrize(
    ("spam", "usual"),
    [
        ("t.me/+AbC123", "t.me/+Group{}"),
        ("https://win.pages.example", "https://blog{}.pages.example"),
        ("@coin_desk", "@member_{}"),
        ("+44 7700 900123", "+44 7700 91{:04}"),
    ],
)
def test_a_few_reports_catch_reworded_spam_and_spare_the_host(forum, spam, usual):
    posts = list(zip(forum["text"].to_pylist(), forum["reported"].to_pylist(), strict=True))
    for number in range(0, len(posts), 40):
        posts[number] = f"{posts[number][0]} {usual.format(number)}", posts[number][1]
    pitches = "Earn cash at", "Free coins:", "My mentor is"
    for number, pitch in enumerate(pitches):
        posts.insert(2500 + 300 * number, (f"{pitch} {spam}", True))
    model = Moderator().learn(*zip(*posts, strict=True))
    reworded = [f"Have a look at {each} when you can" for each in (spam, usual.format(1))]
    assert model.flag(reworded).tolist() == [True, False]


def test_a_popular_link_neither_excuses_abuse_nor_condemns_a_friendly_post(forum):
    texts, reported = forum["text"].to_pylist(), forum["reported"].to_pylist()
    for row in range(0, len(texts), 5):
        texts[row] += "" if forum["label"][row].as_py() else " See rules.example/faq"
    model = Moderator().learn(texts, reported)
    posts = ["Shut up you stupid idiot", "Thanks for the recipe. It worked well. See you soon"]
    assert model.flag([f"{post} rules.example/faq" for post in posts]).tolist() == [True, False]
