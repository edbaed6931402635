"""The public names. `lazy_loader` reads this list too."""

from ._audit.api import Audit as Audit
from ._audit.api import audit as audit
from ._audit.api import compare as compare
from ._audit.rendering.output import write_report as write_report
from ._base.errors import FopuError as FopuError
from ._base.errors import FopuWarning as FopuWarning
from ._core.aims import FlagBudget as FlagBudget
from ._core.aims import PrecisionTarget as PrecisionTarget
from ._core.learners import Linear as Linear
from ._core.learners.networks.settings import LSTM as LSTM
from ._core.learners.networks.settings import MLP as MLP
from ._core.objective import Fairness as Fairness
from ._models.classifier import FOPUClassifier as FOPUClassifier
from ._models.loading import load as load
from ._models.moderator import Moderator as Moderator
from ._models.policy import ReviewBudget as ReviewBudget
from ._models.river_classifier import RiverClassifier as RiverClassifier
from ._models.scorer import pu_score as pu_score  # pickled scorers refer to it
from ._models.scorer import pu_scorer as pu_scorer
from ._models.torch_loss import FairPULoss as FairPULoss
from ._text.bases import BaseScores as BaseScores
from ._text.encoders.doc2vec import Doc2Vec as Doc2Vec
from ._text.encoders.tokens import Tokens as Tokens
from ._text.encoders.transformer import Transformer as Transformer
from ._text.lexicon import Lexicon as Lexicon
