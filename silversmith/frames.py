"""What the MLflow models share. Each stored version imports this, so it stays as the public API does."""

import json
from typing import Any, TypeVar

import pandas as pd
from mlflow.exceptions import MlflowException
from pydantic import BaseModel, TypeAdapter, ValidationError

Record = TypeVar("Record", bound=BaseModel)


def _unwrapped(cell: Any) -> Any:
    """MLflow's server wraps each value of `inputs` in an array."""
    return cell.tolist() if hasattr(cell, "tolist") else cell


def rows_of(given: Any, kind: type[Record]) -> list[Record]:
    """From a data frame, rows or columns. MLflow's server passes on only its own kind of error."""
    frame = pd.DataFrame(given if isinstance(given, pd.DataFrame | dict) else list(given))
    if len(frame) and frame.columns.intersection(list(kind.model_fields)).empty:
        names = " or ".join(f"a `{name}`" for name in kind.model_fields)
        raise MlflowException.invalid_parameter_value(f"Each row needs {names}.")
    # In JSON, every kind of missing value is null.
    rows = json.loads(frame.map(_unwrapped).to_json(orient="records"))
    try:
        return TypeAdapter(list[kind]).validate_python(rows)  # type: ignore[valid-type]
    except ValidationError as error:
        number, column, *_ = (problem := error.errors()[0])["loc"]
        raise MlflowException.invalid_parameter_value(
            f"Row {number}, `{column}`: {problem['msg']}."
        ) from None
