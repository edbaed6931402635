"""Keep each connector's last heartbeat."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "connectors",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("heard", sa.Double, nullable=False),
        sa.Column("heartbeat", sa.JSON, nullable=False),
    )
