"""Interpret label names such as "supported", "entailment" or "0" as consistent or inconsistent."""

import re

_CONSISTENT = "correct consistent factual faithful supported supports entailment true yes 1 1.0".split()
_INCONSISTENT = """incorrect inconsistent unfaithful unsupported refutes contradiction hallucinated false no
    0 0.0""".split()


def is_consistent(label: object) -> bool | None:
    """Return whether a label means that the claim is consistent, or None if the label is unknown."""
    word = str(label).strip().lower()
    if (negated := re.fullmatch(r"not[ _-](\w+)", word)) and negated[1] in _CONSISTENT:
        return False
    return True if word in _CONSISTENT else False if word in _INCONSISTENT else None
