"""The stored versions that the learner scores with. Only the served one stays in memory."""

from fopu._models.moderator import Moderator
from fopu._models.policy import Policy
from fopu._models.views import under
from fopu._service.storage import Database, versions
from fopu._service.storage.rules import Rulebook


class Shelf:
    def __init__(self, database: Database) -> None:
        self.database, self._rulebook = database, Rulebook()
        self._served: dict[int, Moderator] = {}

    def served(self) -> tuple[int, Moderator]:
        """Its number, and the model with every rule."""
        with self.database.read() as tx:
            number, policy = versions.served_number(tx), self._rulebook.catch_up(tx)
        if number not in self._served:
            self._served.clear()
            self._served[number] = versions.load(self.database, number)
        self._served[number] = under(self._served[number], policy)  # it keeps its thresholds
        return number, self._served[number]

    def version(self, number: int) -> Moderator:
        return under(self._served.get(number) or versions.load(self.database, number), Policy())

    def at_thresholds(self, model: Moderator) -> Moderator:
        """As it would flag if it were served."""
        with self.database.read() as tx:
            return under(model, Policy(self._rulebook.catch_up(tx).thresholds))
