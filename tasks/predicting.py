"""Run a registered model over a large input, shard by shard, and write a line of JSON for each row."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from silversmith.infra import storage
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import SharedModel
from silversmith.tasks.reading.fields import as_id
from silversmith.tasks.reading.records import Request
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import Runner, Stage

Answer = Callable[..., Iterable[Row]]


def _as_json_id(value: Any) -> str:
    return json.dumps(as_id(value))


def keeping_id_types(request: Request) -> Request:
    """Shards hold strings, so an id travels as JSON, and a number comes back a number."""
    fields = (
        replace(field, convert=_as_json_id) if field.name == "id" else field for field in request.fields
    )
    return replace(request, fields=tuple(fields))


def _predict(desk: Desk, shard: Shard, model: SharedModel, answer: Answer, options: tuple[Any, ...]) -> None:
    desk.rows_in = shard.rows
    rows = [row | {"id": json.loads(row["id"])} for row in shard.table().to_pylist()]
    desk.write(pa.table({"line": list(map(storage.json_line, answer(model.load(), rows, *options)))}))


def predict(
    runner: Runner, data: Output, model: SharedModel, out: str, answer: Answer, *options: Any
) -> Output:
    """`answer(predictor, rows, *options)` gives a result for each row."""
    jobs = [
        Job((shard.digest, model, answer, options), _predict, (shard, model, answer, options))
        for shard in data.shards
    ]
    predicted = runner.run(Stage("predict", 1), jobs, model.device)
    with storage.writing(out) as stream:
        for row in predicted.rows():
            stream.write(row["line"])
    return predicted
