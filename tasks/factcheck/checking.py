"""Check a large file of pairs shard by shard."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from silversmith.infra import storage
from silversmith.models.factcheck.checker import Checker
from silversmith.tasks.factcheck.evaluation import result_row
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import SharedModel
from silversmith.tasks.reading.fields import as_id
from silversmith.tasks.reading.records import Request
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage


def _as_json_id(value: Any) -> str:
    return json.dumps(as_id(value))


def keeping_id_types(request: Request) -> Request:
    """Shards hold strings, so an id travels as JSON, and a number comes back a number."""
    fields = (
        replace(field, convert=_as_json_id) if field.name == "id" else field for field in request.fields
    )
    return replace(request, fields=tuple(fields))


@lru_cache(maxsize=1)
def _checker(model: SharedModel, device: str) -> Checker:
    return model.load(device, "factcheck")


def _check(desk: Desk, shard: Shard, model: SharedModel, device: str) -> int:
    desk.rows_in = shard.rows
    pairs = [pair | {"id": json.loads(pair["id"])} for pair in shard.table().to_pylist()]
    verdicts = _checker(model, device).check_many((pair["text"], pair["claim"]) for pair in pairs)
    desk.write(pa.table({"line": list(map(storage.json_line, map(result_row, pairs, verdicts)))}))
    return sum(verdict.label == "INCORRECT" for verdict in verdicts)


def check_shards(
    runner: Runner, pairs: Output, model: SharedModel, device: str, out: str
) -> dict[str, float]:
    jobs = [Job((shard.digest, model.digest), _check, (shard, model, device)) for shard in pairs.shards]
    checked = runner.run(Stage("check", 1), jobs, device)
    with storage.writing(out) as stream:
        for row in checked.rows():
            stream.write(row["line"])
    return {"claims": checked.rows_out, "inconsistent": sum(checked.values)}
