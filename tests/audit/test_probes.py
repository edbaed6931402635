from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import fopu
from fopu._audit.probes import _ADJECTIVES, NEUTRAL_SENTENCES, Prober


class WordList:
    """A model that flags any text with one of its words."""

    def __init__(self, *words, lexicon=None):
        self.words, self.lexicon = words, lexicon

    def assess(self, texts):
        flagged = [any(word in text for word in self.words) for text in texts]
        return SimpleNamespace(flagged=np.array(flagged, bool))


def probes(model, texts):
    prober = Prober(model)
    prober.offer(pa.array(texts, pa.string()))
    return {probe.term: probe for probe in prober.probes()}


def test_probes_name_the_term_that_flips_decisions():
    found = probes(WordList("lesbian"), ["a gay café owner", "a lesbian poet", "a Muslim poet"])
    lesbian, gay = found["lesbian"], found["gay"]
    assert lesbian.sentences_flagged == lesbian.sentences == len(NEUTRAL_SENTENCES)
    assert (lesbian.swaps, lesbian.swaps_flagged, lesbian.swaps_cleared) == (1, 1, 0)
    assert (gay.sentences_flagged, gay.swaps_flagged, gay.swaps_cleared) == (0, 0, 1)
    assert (found["Jewish"].swaps, found["Jewish"].swaps_flagged) == (1, 0)


def test_a_sentence_that_is_flagged_anyway_blames_no_term():
    gay = probes(WordList("ladder"), [])["gay"]
    assert (gay.sentences, gay.sentences_flagged) == (len(NEUTRAL_SENTENCES) - 1, 0)


def test_a_lexicon_of_ones_own_is_probed_with_its_own_terms():
    model = WordList("elderly", lexicon=fopu.Lexicon({"age": ["teenage*", "elderly"]}))
    found = probes(model, ["Teenagers again"])
    assert {term: probe.swaps_flagged for term, probe in found.items()} == {
        "teenage": 0,
        "elderly": 1,
    }


def test_every_built_in_adjective_is_in_the_built_in_lexicon():
    expected = [(term, group) for group, terms in _ADJECTIVES.items() for term in terms.split()]
    found = [(probe.term, probe.group) for probe in probes(WordList(), []).values()]
    assert sorted(found) == sorted(expected)


def test_auditing_a_model_on_its_training_rows_warns(moderator, posts):
    seen = posts[:1500]
    with pytest.warns(fopu.FopuWarning, match="trained on 1,500 of these 1,500"):
        found = fopu.audit(model=moderator, texts=seen["text"], reported=seen["reported"])
    assert set(found.groups) == set(found.mentioned) == set(moderator.lexicon.names)
    assert found.overall["flag_rate"].estimate == pytest.approx(moderator.flag(seen["text"]).mean())
