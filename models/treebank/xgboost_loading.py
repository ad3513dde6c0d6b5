"""Import XGBoost on first use, since it is slow to import and needs a library that macOS lacks."""

from importlib import import_module
from typing import Any

from silversmith.errors import SilversmithError


def xgboost() -> Any:
    """Return the `xgboost` module, or raise an error that says what to install."""
    try:
        return import_module("xgboost")
    except ValueError as error:  # XGBoostError, which cannot be imported either.
        raise SilversmithError(
            "XGBoost cannot load its library, which needs OpenMP. On macOS, run `brew install libomp`. "
            "On Linux, install libgomp."
        ) from error
