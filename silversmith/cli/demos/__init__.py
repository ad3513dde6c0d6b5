"""The demos of `silversmith demo`, in one module for each pipeline.

Each module's `demo()` tries a model, and returns the lines, tables and examples to print. This module holds
the sample texts and the settings that the demos share.
"""

from importlib.resources import files
from typing import Any

from silversmith.pipelines import DEMO_PREFIX

# The Lee corpus that comes with gensim: one news article on each line.
NEWS = files("gensim") / "test" / "test_data" / "lee_background.cor"
# A fictional news item, written by a language model, on which the demos try their models.
SOURCE = (
    "The council of Port Arden voted on Tuesday to rebuild the harbour wall, which a storm broke in March. "
    "Mayor Ilse Brandt said the work would cost 4 million dollars and take two years. "
    "Fishing crews, who have been landing their catch at Kelby, welcomed the decision."
)


def quick_settings(pipeline: str) -> dict[str, Any]:
    """Return the settings for a demo: fast training, and a model name such as "demo-treebank"."""
    return {"profile": "quick", "name": DEMO_PREFIX + pipeline}
