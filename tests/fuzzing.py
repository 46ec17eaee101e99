"""Awkward JSON values, and the places in a document where one could go."""

from copy import deepcopy

from hypothesis import strategies as st

_AWKWARD = ["", " ", "a", "a\nb", "\0", "\ud800", "all", "tower", "x" * 5_000, 10**400, 2**63, 1.0]
_SCALARS = st.sampled_from([None, True, False, *_AWKWARD]) | st.integers(-2, 5) | st.floats()
VALUES = _SCALARS | st.recursive(
    _SCALARS | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["key", "\ud800", "", 1]), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(document):
    """The path to each value inside `document`."""
    if isinstance(document, dict | list):
        for step in document if isinstance(document, dict) else range(len(document)):
            yield (step,)
            yield from ((step, *rest) for rest in places(document[step]))


def replaced(document, place, value):
    copy = node = deepcopy(document)
    for step in place[:-1]:
        node = node[step]
    node[place[-1]] = value
    return copy
