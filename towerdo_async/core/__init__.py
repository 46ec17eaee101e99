"""The model: records, the fold and the write rules. Nothing here has I/O or a clock."""
