"""What to run: the cells of the paper's tables, and the settings of §5.1 and App. G."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

from fopu._base.errors import FopuError
from fopu._core.learners import LearnerSettings, Linear
from fopu._core.learners.networks.settings import LSTM, MLP
from fopu._paper.user_code import UserFunction

SETTINGS = ("offline", "online")
VECTOR_MODELS = ("linear", "mlp", "lstm")
TRANSFORMER_MODELS = ("bert", "distilbert")
MODELS = (*VECTOR_MODELS, *TRANSFORMER_MODELS)
STUDIES = ("penalty", "sweep", "regret", "rivals")
PRODUCTS = ("default", "fine-tuned")  # fopu's own models
PARTS = (*MODELS, *STUDIES, *PRODUCTS)
PU_RISKS = ("upu", "nnpu")
RIVALS = ("group-upu", "robust-pu", "dist-pu")
RISKS = ("pn", *PU_RISKS, *RIVALS)

HIDDEN = 0.5  # the paper's gamma_u: the share of positives that are not reported
ROUNDS = 200
BATCH_ROWS = 1024
OFFLINE_RATE, OFFLINE_L2, ONLINE_L2 = 1e-3, 1e-4, 1e-2
_TERMS = (0.01, 0.1, 1.0)
_ONLINE_RATES = (0.01, 0.1, 1.0)
_ONLINE_LSTM_RATES = (1.0, 10.0, 100.0)


class Choice(NamedTuple):
    """A point of the grid: the step size, and the fairness weight lambda_f."""

    rate: float
    term: float


@dataclass(frozen=True)
class Cell:
    """One entry of a table. A `blind` cell sees no true label, nor the true prior."""

    setting: str
    model: str
    risk: str
    fair: bool = False
    blind: bool = False
    penalty: bool = True
    hidden: float = HIDDEN
    layers: int = 2  # of an MLP

    @property
    def labels(self) -> str:
        """What the fairness terms read."""
        return "none" if not self.fair else "reports" if self.blind else "oracle"

    @property
    def baseline(self) -> "Cell":
        """The cell that knows as much as this one, without the fairness terms."""
        return replace(self, fair=False, penalty=True)

    @property
    def is_tabled(self) -> bool:
        """Whether it belongs to Tables 1 to 3, rather than to a study beside them."""
        return self.penalty and self.hidden == HIDDEN and self.risk not in RIVALS

    @property
    def is_main(self) -> bool:
        """Whether it is a row of results.csv: the tabled cells, less the blind baselines."""
        return self.is_tabled and (self.fair or not self.blind)

    @property
    def encoder(self) -> str:
        return self.model if self.model in TRANSFORMER_MODELS else "doc2vec"

    def grid(self) -> list[Choice]:
        online_rates = _ONLINE_LSTM_RATES if self.model == "lstm" else _ONLINE_RATES
        rates = online_rates if self.setting == "online" else (OFFLINE_RATE,)
        return [Choice(*point) for point in product(rates, _TERMS if self.fair else (0.0,))]

    def learner(self, rate: float) -> LearnerSettings:
        online = self.setting == "online"
        if self.model not in ("mlp", "lstm"):
            return Linear("ogd", rate, ONLINE_L2) if online else Linear("adam", rate, OFFLINE_L2)
        network = partial(MLP, self.layers) if self.model == "mlp" else LSTM
        if online:
            return network(optimizer="ogd", rate=rate, l2=ONLINE_L2)
        return network(size=128, hedge=False, rate=rate, l2=OFFLINE_L2)


SWEPT_CELLS = tuple(
    Cell("online", "mlp", "nnpu", fair, blind, hidden=hidden)
    for hidden in (0.1, 0.3, 0.5, 0.7, 0.9)
    for fair, blind in ((False, False), (True, False), (True, True))
)
RIVAL_CELLS = tuple(Cell("offline", "mlp", risk) for risk in RISKS)


@dataclass(frozen=True)
class Plan:
    """The counts are the paper's by default. Smaller ones make a run cheaper."""

    parts: tuple[str, ...] = (*MODELS, *STUDIES, "default")
    seeds: int = 10
    network_seeds: int | None = None
    fine_tune_seeds: int | None = None
    search_seeds: int | None = None
    epochs: int = 50
    doc2vec_epochs: int = 100
    cut_at_zero: bool = False
    rows: int | None = None
    transformer_rows: int | None = None
    bert_rows: int | None = None
    loss: UserFunction | None = None
    fairness_term: UserFunction | None = None

    def __post_init__(self) -> None:
        for part in self.parts:
            if part not in PARTS:
                raise FopuError(f"A part is one of {', '.join(PARTS)}; not {part!r}.")

    def cells(self) -> list[Cell]:
        """In the order of the tables' rows."""
        cells = set(SWEPT_CELLS if "sweep" in self.parts else ())
        cells |= set(RIVAL_CELLS if "rivals" in self.parts else ())
        for setting, model in product(SETTINGS, set(MODELS) & set(self.parts)):
            cells.add(Cell(setting, model, "pn"))
            for risk, fair, blind in product(PU_RISKS, (False, True), (False, True)):
                cells.add(Cell(setting, model, risk, fair, blind))
                if "penalty" in self.parts and model in VECTOR_MODELS:
                    cells.add(Cell(setting, model, risk, fair=True, penalty=False))
        return sorted(cells, key=_place)

    def seeds_of(self, what: Cell | str) -> range:
        """Of a cell, or of the part with that name."""
        fewer = None
        match what:
            case "regret" | Cell(setting="offline", model="mlp" | "lstm"):
                fewer = self.network_seeds
            case "fine-tuned":
                fewer = self.fine_tune_seeds
        return range(self.seeds)[:fewer]

    def rows_of(self, encoder: str) -> int | None:
        """The size of the encoder's sample, or None for all rows."""
        limits = (
            self.rows,
            self.transformer_rows if encoder in TRANSFORMER_MODELS else None,
            self.bert_rows if encoder == "bert" else None,
        )
        return min(filter(None, limits), default=None)

    def epochs_of(self, cell: Cell) -> int:
        return self.epochs if cell.setting == "offline" else 1


QUICK = Plan(seeds=1, doc2vec_epochs=20, rows=6000, transformer_rows=1500)


def _place(cell: Cell) -> tuple[object, ...]:
    model, risk = MODELS.index(cell.model), RISKS.index(cell.risk)
    return cell.setting, model, risk, cell.hidden, cell.blind, cell.fair, cell.penalty
