"""Record which posts were hidden, now that they are learned too."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("posts", sa.Column("published", sa.Double))
    op.add_column("events", sa.Column("reason", sa.Text))
    hidden = sa.Column("hidden", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("outcomes", hidden)
    op.execute(
        "UPDATE outcomes SET hidden = true WHERE post IN (SELECT posts.key FROM posts "
        "JOIN events ON events.post_id = posts.id WHERE events.kind = 'hide')"
    )
