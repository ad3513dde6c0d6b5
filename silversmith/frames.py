"""Convert the input of an MLflow pyfunc model into validated rows.

Do not move this module or rename `answer_rows`. Every model that is already registered in MLflow stores a
script that imports them.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
from mlflow.exceptions import MlflowException
from pydantic import BaseModel, ValidationError

from silversmith.errors import SilversmithError

Record = TypeVar("Record", bound=BaseModel)


def _plain(cell: Any) -> Any:
    """Convert a NumPy value or array to plain Python, and any of pandas's missing values to None.

    Arrays occur because MLflow's server turns each value of a `{"inputs": ...}` request into a NumPy array.
    """
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def _row(given: Any, number: int, kind: type[Record]) -> Record:
    """Validate one input row with the pydantic class `kind`. Error messages cite the row's `number`."""
    if not (isinstance(given, dict) and given.keys() & kind.model_fields.keys()):
        names = " or ".join(f"a `{name}`" for name in kind.model_fields)
        raise SilversmithError(f"Row {number} needs {names}.")
    try:
        return kind.model_validate({str(name): _plain(cell) for name, cell in given.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        raise SilversmithError(f"Row {number}, `{problem['loc'][0]}`: {problem['msg']}.") from None


def answer_rows(given: Any, kind: type[Record], answer: Callable[[list[Record]], Any]) -> Any:
    """Validate the input of an MLflow model, and return the predictions that the callback `answer` makes.

    The input, `given`, may be a data frame, a list of rows or a dict of columns. Each row is parsed with the
    pydantic class `kind`. Invalid input raises `MlflowException`, because MLflow's server hides the messages
    of other exceptions from the client.
    """
    if isinstance(given, dict):
        given = pd.DataFrame({name: pd.Series(_plain(cells)) for name, cells in given.items()})
    rows = given.to_dict("records") if isinstance(given, pd.DataFrame) else given
    try:
        return answer([_row(row, number, kind) for number, row in enumerate(rows, 1)])
    except SilversmithError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from error
