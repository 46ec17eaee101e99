"""What warm operations look up, so that none of them walks the history.

`Fold.index(kind)` builds an index in one pass on first use. From then on it listens to the
fold's tables and pays only for the rows that change.
"""
