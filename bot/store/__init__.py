"""What is kept in the database: SQLite by default, PostgreSQL across machines."""
