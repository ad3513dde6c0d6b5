"""A query's operators: a "quoted phrase" is required, and a -word or -"phrase" is excluded."""

import re
from dataclasses import dataclass

# A minus before a digit is a sign, and a quote after a digit or a letter opens nothing.
_OPERATOR = re.compile(r"""(?<![^\s(])(?:(-?)["“„]([^"“”„]*)["”“]|-([^\W\d_]\S*))""")


@dataclass(frozen=True)
class Query:
    """`text` is what is scored. It has the required phrases, and not the excluded."""

    text: str
    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    @classmethod
    def parse(cls, written: str) -> "Query":
        found = _OPERATOR.findall(written)
        return cls(
            _OPERATOR.sub(lambda one: one[2] if one[1] == "" else "", written),
            tuple(phrase for minus, phrase, word in found if not (minus or word)),
            tuple(phrase or word for minus, phrase, word in found if minus or word),
        )
