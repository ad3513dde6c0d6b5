"""An MLflow signature of a model's answers. The model checks its own input, and has an example of it.

With a signature from type hints, MLflow's server takes no data frames. With typed columns, MLflow refuses
rows that lack an optional value, and turns rows with a wrong column into no rows.
"""

from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, Map, Object, Property, Schema
from pydantic import BaseModel

_SCALARS = {str: DataType.string, int: DataType.long, float: DataType.double, bool: DataType.boolean}


def _type(annotation: Any) -> Any:
    container, inner = get_origin(annotation), get_args(annotation)
    if container is UnionType:
        return _type(inner[0])
    if container:
        return Array(_type(inner[0])) if container is list else Map(_type(inner[1]))
    return _SCALARS[annotation] if annotation in _SCALARS else Object(_fields(annotation, Property))


def _fields(model: type[BaseModel], kind: Any) -> list[Any]:
    return [
        kind(
            **{"type" if kind is ColSpec else "dtype": _type(field.annotation)},
            name=name,
            required=NoneType not in get_args(field.annotation),
        )
        for name, field in model.model_fields.items()
    ]


def signature_of(answer: type[BaseModel]) -> ModelSignature:
    return ModelSignature(outputs=Schema(_fields(answer, ColSpec)))
