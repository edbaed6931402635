"""The options of `fopu train` that a model keeps as its settings."""

from dataclasses import dataclass
from typing import Annotated, Any

from fopu._base.errors import FopuError
from fopu._cli.options import option

Base = Annotated[
    str | None,
    option("base", "MODEL", "Start from a fopu model, or a Hugging Face classifier or folder."),
]
BaseLabels = Annotated[
    list[str] | None,
    option("base-label", "NAME", "A label of that classifier that means abuse. Repeatable."),
]
Guidelines = Annotated[
    str | None,
    option("guidelines", "FILE", 'What is not wanted, in TOML lines like sexism = "No sexism."'),
]
EntailmentModel = Annotated[
    str | None,
    option("entailment-model", "NAME", "The Hugging Face model that applies the guidelines."),
]
FineTune = Annotated[
    str | None,
    option("fine-tune", "NAME", "minilm, multilingual, or a Hugging Face encoder or folder."),
]


@dataclass(frozen=True)
class ModelChoices:
    """A group of options, for `with_groups`. Each field is named after its option."""

    base: Base = None
    base_label: BaseLabels = None
    base_score: Annotated[
        str | None, option("base-score", "COL", "Or start from the scores in this column.")
    ] = None
    base_scale: Annotated[
        str | None,
        option("base-scale", "LOW..HIGH", "Their scale, or log-odds. Default: as they show it."),
    ] = None
    guidelines: Guidelines = None
    entailment_model: EntailmentModel = None
    fine_tune: FineTune = None
    by_reason: Annotated[bool, option("by-reason", None, "Learn a category for each reason.")] = (
        False
    )
    markup: Annotated[
        str | None, option("markup", "NAME", "auto (default), html, markdown, bbcode or none.")
    ] = None
    fairness: Annotated[
        str | None,
        option("fairness", "eod|dp|none", "Equal error rates (default), flag rates, or neither."),
    ] = None
    fairness_strength: Annotated[
        float | None,
        option("fairness-strength", "X", "Default 1. More gives up F1 to close the gaps."),
    ] = None
    lexicon: Annotated[
        str | None,
        option("lexicon", "FILE|none", "Each group's terms. Default: built-in identity terms."),
    ] = None
    identity_blind: Annotated[
        bool | None,
        option(
            "identity-blind/--no-identity-blind",
            None,
            "Hide which of the lexicon's terms a post uses. On, unless fairness is off.",
        ),
    ] = None
    report_rate: Annotated[
        float | None,
        option("report-rate", "C", "The share of positives that get reported, if known."),
    ] = None
    prior: Annotated[
        float | None, option("prior", "P", "Or the share of rows that are positive, if known.")
    ] = None
    threshold: Annotated[
        str | None,
        option(
            "threshold",
            "T|mcc|f1",
            "Flag above this score; or where flags correlate best with reports (mcc, the "
            "default); or for the best estimated F1.",
        ),
    ] = None
    flag_budget: Annotated[
        float | None, option("flag-budget", "SHARE", "Flag this share of rows, such as 0.02.")
    ] = None
    precision: Annotated[
        float | None, option("precision", "P", "Or promise this precision, such as 0.9.")
    ] = None
    encoder: Annotated[
        str | None,
        option(
            "encoder",
            "NAME",
            "hashed (default), words (faster), hashed+minilm (best with few reports), minilm, "
            "hashed+multilingual, bert, distilbert, doc2vec, tokens, or a Hugging Face name or "
            "folder.",
        ),
    ] = None
    model: Annotated[
        str | None,
        option("model", "NAME", "linear (default), mlp, lstm, mlp-offline or lstm-offline."),
    ] = None
    optimizer: Annotated[
        str | None,
        option("optimizer", "NAME", "adagrad (linear's default), adam (the networks') or ogd."),
    ] = None
    risk: Annotated[
        str | None,
        option("risk", "NAME", "likelihood (default), upu, nnpu, or pn (unreported means clean)."),
    ] = None
    loss: Annotated[
        str | None,
        option("loss", "NAME", "For upu, nnpu and pn: double_hinge, logistic, sigmoid or square."),
    ] = None
    seed: Annotated[
        int | None, option("seed", "N", "The same seed gives the same model. Default: 0.", min=0)
    ] = None

    def given(self) -> dict[str, Any]:
        """By the option's name, without its dashes. One that was not given is absent."""
        flags = vars(self) | {"threshold": self.threshold and _aim(self.threshold)}
        return {
            name.replace("_", "-"): value
            for name, value in flags.items()
            if value is not None and (value is not False or name == "identity_blind")
        }


def _aim(threshold: str) -> str | float:
    try:
        return threshold.lower() if threshold.lower() in ("mcc", "f1") else float(threshold)
    except ValueError:
        raise FopuError(f"--threshold is a number, mcc or f1; not {threshold!r}.") from None
