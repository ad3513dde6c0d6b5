"""Build the MLflow signature (the schema) of a model's output.

The input deliberately has no signature, and the model validates it instead. Both kinds of input signature
cause trouble. With one inferred from type hints, MLflow's server rejects data frames. With typed columns,
MLflow rejects rows that lack an optional value, and drops rows that have a wrong column.
"""

from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, Map, Object, Property, Schema
from pydantic import BaseModel

_SCALARS = {str: DataType.string, int: DataType.long, float: DataType.double, bool: DataType.boolean}


def _type(annotation: Any) -> Any:
    """Convert a Python type annotation to an MLflow schema type."""
    container, inner = get_origin(annotation), get_args(annotation)
    if container is UnionType:
        return _type(inner[0])
    if container:
        return Array(_type(inner[0])) if container is list else Map(_type(inner[1]))
    return _SCALARS[annotation] if annotation in _SCALARS else Object(_fields(annotation, Property))


def _fields(model: type[BaseModel], kind: Any) -> list[Any]:
    """Describe each field of a pydantic model in MLflow's schema types.

    `kind` is the MLflow class to build for each field: `ColSpec` at the top level, or `Property` inside a
    nested object.
    """
    return [
        kind(
            **{"type" if kind is ColSpec else "dtype": _type(field.annotation)},
            name=name,
            required=NoneType not in get_args(field.annotation),
        )
        for name, field in model.model_fields.items()
    ]


def signature_of(answer: type[BaseModel]) -> ModelSignature:
    """Return an MLflow signature whose output columns are the fields of the pydantic model `answer`."""
    return ModelSignature(outputs=Schema(_fields(answer, ColSpec)))
