import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._text.bases.wording import described


@pytest.mark.parametrize(
    ("rule", "description"),
    [
        ("This text is sexist.", "This text is sexist."),
        ("No sexism.", "This text contains sexism."),
        ("no spam, no self-promotion please!", "This text contains spam or self-promotion."),
        ("Hate speech will not be tolerated here.", "This text contains hate speech."),
        ("NSFW posts are banned", "This text contains NSFW content."),
        ("We don\u2019t allow advertising", "This text contains advertising."),
        ("Please don't post personal information.", "This text contains personal information."),
        ("Don't talk about politics", "This text is about politics."),
        ("Don't be rude", "This text is rude."),
        (
            "Do not bully, harass or threaten others",
            "This text bullies, harasses or threatens others.",
        ),
        ("Members must not knowingly mislead people", "This text knowingly misleads people."),
        ("Be kind to newcomers", "This text is unkind to newcomers."),
        ("Keep it civil and respectful.", "This text is rude or disrespectful."),
        ("Treat women with respect.", "This text is disrespectful to women."),
        ("Flag: Dieser Text ist sexistisch.", "Dieser Text ist sexistisch."),
    ],
)
def test_a_rule_becomes_a_description_of_the_post_that_breaks_it(rule, description):
    assert described(rule) == description


@pytest.mark.parametrize(
    ("rule", "suggestion"),
    [
        ("This text is polite.", "This text is rude."),
        ("The post follows the rules", None),
        ("This text is not spam", "This text contains spam."),
        ("This post must not contain links", "This text contains links."),
        ("Don't forget to be nice", "This text is rude."),
        ("Don't be afraid to ask", None),
        ("No posts without a source", None),
        ("No one should be harassed", None),
        ("No sexism. Be funny.", None),
        ("Criticism is welcome", None),
        ("No question is too stupid", None),
        ("This text is written in a friendly tone", "This text is rude."),
        ("Sexism", "This text contains sexism."),
        ("Stay on topic", "This text is about something other than cooking."),
        ("English only", "This text is in a language other than English."),
        ("Kein Sexismus.", None),
        ("", None),
    ],
)
def test_one_that_could_be_read_backwards_is_refused_with_a_sentence_that_works(rule, suggestion):
    with pytest.raises(FopuError, match="not clear what") as refusal:
        described(rule)
    offered = re.search(r'such as "(.+?)"', str(refusal.value))[1]
    assert described(offered) == offered == (suggestion or offered)


@given(
    st.lists(
        st.sampled_from(
            ["no", "not", "never", "don't", "be", "is", "kind", "spam", ",", "and", "this", "text"]
        )
    )
)
def test_no_negation_reaches_the_model(words):
    try:
        description = described(" ".join(words))
    except FopuError:
        return
    assert not re.search(r"\b(no|not|never|don't)\b", description)
