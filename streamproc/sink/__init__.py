"""A database that follows the output topics: PostgreSQL, or an SQLite file."""
