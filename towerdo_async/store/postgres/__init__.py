"""The store protocol on PostgreSQL, for teams that share no disk."""
