"""Jobs that wait."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("outages", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("due_at", sa.Double(), nullable=True))
    op.create_index("ix_jobs_state_run", "jobs", ["state", "run"])
    op.drop_index("ix_jobs_state_repository_id_priority_id", "jobs")
    op.drop_index("ix_jobs_repository_id_started_at", "jobs")
