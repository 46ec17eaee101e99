"""The write rules: `(scene, caller, request...) -> (events, result)`, raising if they refuse."""
