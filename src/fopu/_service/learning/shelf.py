"""The stored versions that the learner scores with, and the rules that stand."""

from functools import lru_cache, partial

from fopu._models.moderator import Moderator
from fopu._models.policy import Policy
from fopu._models.views import under
from fopu._service.storage import Database, versions
from fopu._service.storage.rules import Rulebook


class Shelf:
    def __init__(self, database: Database) -> None:
        self.database, self._rulebook = database, Rulebook()
        self.version = lru_cache(maxsize=2)(partial(versions.load, database))
        self._served: dict[int, Moderator] = {}  # the last, whose thresholds are worked out

    def served(self) -> tuple[int, Moderator]:
        """Its number, and the model with every rule."""
        with self.database.read() as tx:
            number, policy = versions.served_number(tx), self._rulebook.catch_up(tx)
        self._served = {number: under(self._served.get(number) or self.version(number), policy)}
        return number, self._served[number]

    def at_thresholds(self, model: Moderator) -> Moderator:
        """As it would flag if it were served."""
        with self.database.read() as tx:
            return under(model, Policy(self._rulebook.catch_up(tx).thresholds))
