"""What alembic runs for each of its commands."""

from alembic import context

from bot.store.migrations import VERSION_TABLE
from bot.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,  # SQLite can alter little in place.
)
context.run_migrations()
