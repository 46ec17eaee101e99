"""What warm operations look up, so that none of them walks the history.

`Fold.index(kind)` builds an index on first use, from columns, which leave a checkpoint's rows
packed. From then on it listens to the fold's tables and pays only for the rows that change.
"""
