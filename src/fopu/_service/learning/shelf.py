"""The stored versions that the learner scores with, and the rules that stand."""

from functools import lru_cache

from fopu._models.moderator import Moderator
from fopu._models.policy import Policy
from fopu._models.views import under
from fopu._service.storage import versions
from fopu._service.storage.database import Database
from fopu._service.storage.rules import Rulebook


class Shelf:
    def __init__(self, database: Database) -> None:
        self._database, self._rulebook = database, Rulebook()

        @lru_cache(maxsize=2)
        def load(number: int) -> Moderator:
            with database.read() as connection:
                content = versions.content(connection, number)
            return versions.unpack(content)

        self.version = load
        self._served: dict[int, Moderator] = {}  # the last, whose thresholds are worked out

    def served(self) -> tuple[int, Moderator]:
        """Its number, and the model with every rule."""
        with self._database.read() as connection:
            number, policy = versions.served_number(connection), self._rulebook.catch_up(connection)
        self._served = {number: under(self._served.get(number) or self.version(number), policy)}
        return number, self._served[number]

    def at_thresholds(self, model: Moderator) -> Moderator:
        """As it would flag if it were served."""
        with self._database.read() as connection:
            thresholds = self._rulebook.catch_up(connection).thresholds
        return under(model, Policy(thresholds))
