"""The audit's sample: the posts whose verdicts would narrow it most. The whole team shares one."""

import secrets

import numpy as np
import sqlalchemy as sa

from fopu._service.storage import queues
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.schema import cases, outcomes, posts, progress
from fopu._service.storage.window import Window

SAMPLE_SIZE = 100


def top_up(database: Database) -> None:
    """Fill the sample. Its open posts stay, unless they are too old for the audit to see."""
    from fopu._audit.rows import Rows, Scored
    from fopu._audit.study import Candidate, Study

    with database.read() as connection:
        recent = Window.read(connection)
        waiting = connection.scalars(sa.select(cases.c.post).filter_by(queue="sample")).all()
    chances: dict[int, float | None] = dict.fromkeys(
        np.setdiff1d(waiting, recent.keys).astype(int).tolist()
    )
    missing = SAMPLE_SIZE - len(waiting) + len(chances)
    rest = ~np.isin(recent.keys, waiting) & (recent.records.judged | ~recent.judged)
    if missing > 0 and rest.any():
        groups = {name: members[rest] for name, members in recent.groups.items()}
        scored, keys = Scored(recent.scores[rest], recent.flagged[rest]), recent.keys[rest].tolist()
        rows = Rows([scored], recent.records[rest], groups, rounds=recent.rounds[rest])
        drawn = Study(Candidate()).add(rows).draw([rows], missing, secrets.randbits(32))
        chances |= {keys[each.row]: each.chance for each in drawn}
    round_ = int(recent.rounds.max(initial=0)) + 1
    with database.write() as connection:
        if connection.execute(
            progress.update().filter_by(sample_wanted=True).values(sample_wanted=False)
        ).rowcount:
            for key, chance in chances.items():
                connection.execute(
                    outcomes.update()
                    .filter_by(post=key, verdict=None)
                    .values(chance=chance, round=round_)
                )
            ids = sa.select(posts.c.id).where(among(posts.c.key, chances))
            queues.update(connection, connection.scalars(ids).all())
