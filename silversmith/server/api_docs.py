"""Give each route in the API's docs an example that runs as it stands."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI

from silversmith.server.model_store import INDEX


def _choices(served: dict[str, Any], field: str, pipeline: str) -> list[dict[str, Any]]:
    """Return the served models or indexes that a route's `field` may name."""
    return (
        served["indexes"]
        if field == INDEX
        else [each for each in served["models"] if each["pipeline"] == pipeline]
    )


def schema_with_examples(app: FastAPI, may_name_models: bool) -> dict[str, Any]:
    """Return the OpenAPI schema, with an example of each request that has only the fields with examples.

    Swagger UI would otherwise invent a value for every field, such as "string" for `model`. The docs need no
    token, so on a server that has one they name nothing that is served.
    """
    schema, served = deepcopy(FastAPI.openapi(app)), app.state.store.listed()
    for operation in (methods["post"] for methods in schema["paths"].values() if "post" in methods):
        body = operation["requestBody"]["content"]["application/json"]
        fields = schema["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]["properties"]
        body["example"] = {
            name: field["examples"][0] for name, field in fields.items() if "examples" in field
        }
        if not may_name_models:
            continue
        field = INDEX if INDEX in fields else "model"
        if not (choices := _choices(served, field, operation["tags"][0])):
            operation["summary"] += f" (this server has no {field} for it yet)"
        elif not any(each["default"] for each in choices):
            body["example"][field] = choices[0]["name"]
    return schema
