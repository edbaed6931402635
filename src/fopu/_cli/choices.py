"""The options that a model keeps as its settings. Each class is a group, for `with_groups`."""

from dataclasses import dataclass
from typing import Any

from fopu._base.errors import FopuError
from fopu._cli.options import optional, switch


@dataclass(frozen=True)
class Start:
    """What a new model starts from, in `train` and `serve`."""

    base: str | None = optional("MODEL", "Start from a fopu model, or a Hugging Face classifier.")
    base_label: list[str] | None = optional("NAME", "A label of it that means abuse. Repeatable.")
    guidelines: str | None = optional("FILE", 'Rules, in TOML lines like sexism = "No sexism."')
    entailment_model: str | None = optional("NAME", "The Hugging Face model that applies them.")
    fine_tune: str | None = optional("NAME", "minilm, multilingual, or a Hugging Face encoder.")
    by_reason: bool = switch("Learn a category for each reason.")

    def given(self) -> dict[str, Any]:
        """By the option's name, without its dashes. One that was not given is absent."""
        flags: dict[str, Any] = vars(self) | {"by_reason": self.by_reason or None}
        if threshold := flags.get("threshold"):
            flags["threshold"] = _aim(threshold)
        return {name.replace("_", "-"): value for name, value in flags.items() if value is not None}


@dataclass(frozen=True)
class ModelChoices(Start):
    base_score: str | None = optional("COL", "Start from the scores in this column.")
    base_scale: str | None = optional("LOW..HIGH", "Their scale, or log-odds. Default: as seen.")
    markup: str | None = optional("NAME", "auto (default), html, markdown, bbcode or none.")
    fairness: str | None = optional(
        "eod|dp|none", "Equal error rates (default), flag rates, or neither."
    )
    fairness_strength: float | None = optional("X", "Default 1. More gives up F1 to close gaps.")
    lexicon: str | None = optional("FILE|none", "Each group's terms. Default: built-in identities.")
    identity_blind: bool | None = switch(
        "Hide which of the lexicon's terms a post uses. On, unless fairness is off.", None
    )
    report_rate: float | None = optional("C", "The share of positives that get reported, if known.")
    prior: float | None = optional("P", "Or the share of rows that are positive, if known.")
    threshold: str | None = optional(
        "T|mcc|f1",
        "Flag above this score; or where flags correlate best with reports (mcc, the default); "
        "or for the best estimated F1.",
    )
    flag_budget: float | None = optional("SHARE", "Flag this share of rows, such as 0.02.")
    precision: float | None = optional("P", "Or promise this precision, such as 0.9.")
    encoder: str | None = optional(
        "NAME",
        "hashed (default), words (faster), hashed+minilm (best with few reports), minilm, "
        "hashed+multilingual, bert, distilbert, doc2vec, tokens, or a Hugging Face name or folder.",
    )
    model: str | None = optional("NAME", "linear (default), mlp, lstm, mlp-offline, lstm-offline.")
    optimizer: str | None = optional("NAME", "adagrad (linear's default), adam (networks') or ogd.")
    risk: str | None = optional(
        "NAME", "likelihood (default), upu, nnpu, or pn (unreported means clean)."
    )
    loss: str | None = optional("NAME", "For other risks: double_hinge, logistic, sigmoid, square.")
    seed: int | None = optional("N", "The same seed gives the same model. Default: 0.", min=0)


def _aim(threshold: str) -> str | float:
    try:
        return threshold.lower() if threshold.lower() in ("mcc", "f1") else float(threshold)
    except ValueError:
        raise FopuError(f"--threshold is a number, mcc or f1; not {threshold!r}.") from None
