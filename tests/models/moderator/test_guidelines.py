"""Guidelines, on the real entailment model."""

import pandas as pd
import pytest

import fopu
from fopu import FopuError, Moderator
from fopu._text.bases.guidelines import ENTAILMENT_MODEL

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
RULES = {"sexism": "No sexism.", "Medical advice": "Never give medical advice"}
TEXTS = [
    "Women are too dumb to vote.",
    "Take 800mg of ibuprofen and skip the doctor.",
    "Thanks for the help.",
]


@pytest.fixture(scope="module")
def guided(from_the_hub):
    return from_the_hub(guidelines=RULES)


def test_a_flag_names_its_guideline_from_the_first_post(guided, tmp_path):
    guided.save(tmp_path / "m.fopu")
    again = fopu.load(tmp_path / "m.fopu")
    assert (again.ready, again.guidelines) == (True, RULES)
    decided = again.decide(TEXTS)
    assert decided.outcome.tolist() == ["review", "review", "allow"]
    assert decided.detail.tolist() == ["sexism", "medical_advice", None]


def test_a_classifier_and_guidelines_each_flag_their_own(guided):
    def rude(texts):
        return [0.9 if "idiot" in text else 0.1 for text in texts]

    model = Moderator(base=rude, guidelines=RULES)
    assert model.flag([*TEXTS, "What an idiot."]).tolist() == [True, True, False, True]


def test_one_that_is_added_to_a_trained_model_flags_by_itself(guided, past, tmp_path):
    model = Moderator().learn(past.text[:3000], past.reported[:3000])
    assert not model.flag(TEXTS[1])
    model.set_guidelines({"medical": "This text gives medical advice."}).save(tmp_path / "m.fopu")
    model = fopu.load(tmp_path / "m.fopu")
    assert model.decide(TEXTS[1:]).detail.tolist() == ["medical", None]
    assert model.score(TEXTS[1]) > 0.5
    assert model.flag("Shut up, idiot.")
    assert not model.set_guidelines({}).flag(TEXTS[1])
    assert model.reasons == ()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"guidelines": {"a": "This text is a sentence."}}, "fits harmless posts"),
        ({"guidelines": {"a": "Stay on topic"}}, "guideline 'a': It is not clear"),
        ({"guidelines": {"a": ["No spam."]}}, "must be a sentence"),
        ({"guidelines": {}}, "1 to 10"),
        ({"guidelines": "no-such-file.toml"}, "Cannot read the guidelines"),
        ({"entailment_model": ENTAILMENT_MODEL}, "there are none"),
        ({"base": ENTAILMENT_MODEL}, "is an entailment model.*--guidelines"),
    ],
)
def test_bad_settings_name_their_cure(guided, settings, message):
    with pytest.raises(FopuError, match=message):
        Moderator(**settings)


def test_a_classifier_is_no_entailment_model(write_transformer, tmp_path):
    folder = str(write_transformer(tmp_path, ["normal", "toxic"]))
    with pytest.raises(FopuError, match="is no entailment model"):
        Moderator(guidelines=RULES, entailment_model=folder)


def test_the_commands_need_no_reports(guided, run_cli, in_tmp_path, tmp_path):
    (tmp_path / "rules.toml").write_text('\ufeffsexism = "No sexism."\r\n', "utf-8")
    pd.DataFrame({"text": TEXTS}).to_csv("posts.csv", index=False)
    run_cli("train", "posts.csv", "--guidelines", "rules.toml", "-o", "m")
    run_cli("score", "m", "posts.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").flagged_sexism.tolist() == [True, False, False]
    assert "This text contains sexism." in run_cli("inspect", "m").out
    run_cli("train", "posts.csv", "--guidelines", "rules.toml", "--resume", "m", "-o", "n")
