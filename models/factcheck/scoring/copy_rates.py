"""How surprising it is that a response uses a word which its source lacks.

"Overall" and "highlights" are nearly always the writer's own, and a name or "valet" nearly never is.
"""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from silversmith.errors import SilversmithError

FILE = "copying.json"


@dataclass(frozen=True)
class CopyRates:
    """`counts` has, for each stem, its uses in responses, and how many of those were new to their source.

    The last three fields are what is assumed of a stem before any is seen: `prior_uses` uses, of which a
    share `new_words` are new, or `new_names` if it is a name or a number.
    """

    counts: dict[str, tuple[float, float]] = field(default_factory=dict)
    prior_uses: float = 2.0
    new_words: float = 0.15
    new_names: float = 0.03

    def surprise(self, stem: str, is_name: bool) -> float:
        uses, new = self.counts.get(stem, (0, 0))
        prior = self.new_names if is_name else self.new_words
        return -math.log((new + self.prior_uses * prior) / (uses + self.prior_uses))

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(vars(self), sort_keys=True))

    @classmethod
    def load(cls, folder: Path) -> "CopyRates":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise SilversmithError(
                f"{folder / FILE} is missing or damaged. Export the model again."
            ) from error
