"""A board in one append-only file, shared through a lease on disk."""
