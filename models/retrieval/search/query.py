"""Parse a query's operators: a "quoted phrase" is required, and a -word or -"phrase" is excluded."""

import re
from dataclasses import dataclass

# Matches "a phrase", -"a phrase" or -word in a query. It does not match a negative number (-5), or a
# quotation mark that directly follows a digit or a letter (3" pipe).
_OPERATOR = re.compile(r"""(?<![^\s(])(?:(-?)["“„]([^"“”„]*)["”“]|-([^\W\d_]\S*))""")


@dataclass(frozen=True)
class Query:
    """A parsed query. `text` is the part that is scored: everything but the excluded words and phrases."""

    text: str
    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    @classmethod
    def parse(cls, written: str) -> "Query":
        operators = _OPERATOR.findall(written)
        return cls(
            _OPERATOR.sub(lambda operator: operator[2] if operator[1] == "" else "", written),
            tuple(phrase for minus, phrase, word in operators if not (minus or word)),
            tuple(phrase or word for minus, phrase, word in operators if minus or word),
        )
