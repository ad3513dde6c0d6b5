"""The `@step` decorators, which turn a typed function into a Prefect task whose work runs on Dask.

A step splits its work into jobs. Each job's result is cached under a key that is derived from its function
and all of its arguments (see `keys.py`). The four decorators differ only in how they split the work.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import update_wrapper
from itertools import pairwise
from pkgutil import resolve_name
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    get_type_hints,
)

import pyarrow as pa
from pydantic import BaseModel

from silversmith.errors import SilversmithError
from silversmith.infra.engine.jobs import COUNTS, Device, Stage, count_input, write_shards
from silversmith.infra.engine.keys import derive_keys
from silversmith.infra.engine.shards import Row, Shard, Shards
from silversmith.infra.engine.shuffle import Map, Shuffle, pack_rows, unpack_groups

if TYPE_CHECKING:
    from prefect.futures import PrefectFuture

Given = ParamSpec("Given")
Result = TypeVar("Result")
# How a step's work is split into jobs. A list of argument tuples gives one job per tuple, and a `Shuffle`
# gives one job per partition.
Jobs = Sequence[tuple[Any, ...]] | Shuffle

PARTITION_ROWS = 20_000
# The target size of a GPU job, in rows and in Parquet files (shards). One shard is too small to fill a GPU's
# batches, so a GPU job gets several.
_GPU_JOB_ROWS, _GPU_JOB_SHARDS = 2000, 20


class StepRunner(Protocol):
    """The interface through which steps run their jobs. `runner.Runner` implements it with Dask."""

    @property
    def stages(self) -> list[Stage]: ...
    def device(self, choice: str) -> Device: ...
    def task(self, step: "Step[..., Any]") -> Any: ...
    def run_jobs(self, function: Callable[..., Any], each: Jobs, shared: tuple[Any, ...]) -> list[Any]: ...


RUNNER = ContextVar[StepRunner]("runner")


def run_jobs(function: Callable[..., Result], each: Jobs, *shared: Any) -> list[Result]:
    """Run `function` as parallel jobs on the Dask workers, and return the results, which are cached.

    The argument `each` lists a tuple of arguments for every job, and a job calls
    `function(*arguments, *shared)`. It can also be a `Shuffle`. There is then one job per partition, which
    gets the partition's data frame as its first argument.

    Call this only from a step that is decorated with `@step.coordinator()`.
    """
    return RUNNER.get().run_jobs(function, each, shared)


def job_keys(
    function: Callable[..., Any], each: Jobs, shared: tuple[Any, ...]
) -> tuple[list[str], dict[str, str]]:
    """Return the cache keys of the jobs that `run_jobs` would run with these arguments.

    Also return `{module name: hash}` for the source code that the jobs use.
    """
    if isinstance(each, Shuffle):
        return derive_keys([function, shared, each], range(each.partitions))
    return derive_keys([function, shared], each)


class Step(Generic[Given, Result]):
    """A function decorated with `@step`. Calling it inside a flow runs it as a Prefect task.

    `function` is the undecorated function. `plan(step, *arguments)` runs in the flow's own process, splits
    the work into jobs for the Dask workers, and combines the jobs' results.
    """

    def __init__(
        self, function: Callable[..., Any], plan: Callable[..., Result], name: str = "", **options: Any
    ) -> None:
        update_wrapper(self, function)
        self.function, self.plan, self.options = function, plan, options
        self.name = self.cache_name = name or function.__name__.replace("_", "-")
        parameters = list(inspect.signature(function).parameters.values())
        # A map-reduce step calls its function once per group of rows, with the group's key as the first
        # argument. The step's caller does not pass that key, so leave it out of the step's signature.
        self.signature = inspect.Signature(parameters[1:] if "maps" in options else parameters)

    def __call__(self, *arguments: Given.args, **named: Given.kwargs) -> Result:
        return RUNNER.get().task(self)(*self.bind(*arguments, **named))

    def submit(self, *arguments: Given.args, **named: Given.kwargs) -> "PrefectFuture[Result]":
        """Start the step in the background, and return a Prefect future of its result."""
        return RUNNER.get().task(self).submit(*self.bind(*arguments, **named))

    def named(self, name: str, **options: Any) -> Self:
        """Return a copy of the step that is shown under another `name` in progress bars and reports.

        Keyword arguments override the step's options, as in `may_be_empty=True`. The copy shares the original
        step's cache.
        """
        other = type(self)(self.function, self.plan, self.cache_name, **self.options | options)
        other.name = name
        return other

    def bind(self, *arguments: Any, **named: Any) -> list[Any]:
        """Return a call's arguments as a list, with each config cut down to the fields that the step uses.

        A flow passes its whole config, but the step's parameter may be annotated with one of the config's
        base classes. Only that class's fields are kept, so that an unrelated setting does not affect the
        cache key.
        """
        bound, types = self.signature.bind(*arguments, **named), get_type_hints(self.function)
        bound.apply_defaults()
        return [
            value.narrowed(types[name]) if isinstance(value, BaseModel) else value  # type: ignore[attr-defined]
            for name, value in bound.arguments.items()
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the step as its import path, so that a worker imports the step by name."""
        return resolve_name, (f"{self.function.__module__}:{self.function.__name__}",)


def not_empty(output: Shards) -> Shards:
    """Return a step's `output` unchanged. If it is empty, raise an error that says why rows were dropped."""
    if output.count:
        return output
    counts = COUNTS.get()
    reasons = "; ".join(f"{reason}: {count}" for reason, count in counts.dropped.most_common())
    raise SilversmithError(
        f"The {counts.name} stage left nothing of its {counts.rows_in} rows ({reasons or 'none dropped'}). "
        "Check that the input is the text you meant, or give more of it."
    )


def _plan_one_job(step: Step[..., Result], *arguments: Any) -> Result:
    count_input(arguments[0].count if isinstance(arguments[0], Shards) else 0)
    return run_jobs(step, [()], *arguments)[0]


def _map_shards(data: Shards, step: Step[..., Shards], *arguments: Any) -> Shards:
    """Run one job of a `@step.per_shard` step: call the step's function on `data`, and store the output rows.

    In a GPU job, `data` holds several shards (Parquet files). The output is split into the same number of
    shards, so that the next step can still run in parallel.
    """
    table = pa.Table.from_pylist(list(step.function(list(data.rows()), *arguments)), step.options["schema"])
    ends = [len(table) * number // len(data.parts) for number in range(len(data.parts) + 1)]
    return Shards.concat(write_shards(table[start:end]) for start, end in pairwise(ends))


def _plan_per_shard(step: Step[..., Shards], data: Shards, *arguments: Any) -> Shards:
    count_input(data.count)
    is_on_gpu = any(isinstance(value, Device) and value.type == "cuda" for value in arguments)
    jobs = (
        data.grouped(_GPU_JOB_ROWS, _GPU_JOB_SHARDS)
        if is_on_gpu
        else [Shards((shard,)) for shard in data.parts]
    )
    parts = run_jobs(_map_shards, [(shards,) for shards in jobs], step, *arguments)
    return Shards.concat(parts) if step.options["may_be_empty"] else not_empty(Shards.concat(parts))


def _map_side(shard: Shard, side: int, first_row: int, step: Step[..., Shards]) -> pa.Table:
    """Run the map phase of a map-reduce on one shard: give each row a `key`, and pickle it for the shuffle.

    A map-reduce can have several input tables. `side` is the index of the one that this shard belongs to.
    """
    table, mapper = shard.table(), step.options["maps"][side]
    if not isinstance(mapper, str):
        return pack_rows(mapper(table), side)
    return pack_rows(table if mapper == "key" else table.append_column("key", table[mapper]), side)


def _reduce(frame: Any, step: Step[..., Shards], shard_rows: int, *arguments: Any) -> Shards:
    """Run the reduce phase on one partition: call the step's function for each key, and store its rows."""
    parts, rows = [], list[Row]()
    for key, group in unpack_groups(frame, len(step.options["maps"])):
        rows += step.function(key, *group, *arguments)
        if len(rows) >= shard_rows:
            parts.append(write_shards(pa.Table.from_pylist(rows, step.options["schema"])))
            rows = []
    return Shards.concat([*parts, write_shards(pa.Table.from_pylist(rows, step.options["schema"]))])


def _plan_map_reduce(step: Step[..., Shards], *arguments: Any) -> Shards:
    inputs, others = arguments[: len(step.options["maps"])], arguments[len(step.options["maps"]) :]
    count_input(rows := sum(data.count for data in inputs))
    # Derive the number of partitions from the row count alone. The output is then the same however the input
    # was sharded, and however many workers there are.
    shuffle = Shuffle(inputs, 1 + rows // PARTITION_ROWS, _map_side, step)
    output = Shards.concat(run_jobs(_reduce, shuffle, step, step.options["shard_rows"], *others))
    return output if step.options["may_be_empty"] else not_empty(output)


def _plan_itself(step: Step[..., Result], *arguments: Any) -> Result:
    return step.function(*arguments)


class _StepDecorators:
    """The class of the `step` object, whose methods are decorators that turn a function into a pipeline step.

    They are `@step()`, `@step.per_shard`, `@step.map_reduce` and `@step.coordinator`. The step is named after
    the function unless `name` is given.
    """

    def __call__(self, name: str = "") -> Callable[[Callable[Given, Result]], Step[Given, Result]]:
        """Make a step that calls its function once, on a Dask worker, and caches the result as JSON.

        The function needs a return annotation, so that pydantic can convert the result to and from JSON.
        """
        return lambda function: Step(function, _plan_one_job, name)

    def per_shard(
        self, schema: pa.Schema, name: str = "", may_be_empty: bool = False
    ) -> Callable[
        [Callable[Concatenate[list[Row], Given], Iterable[Row]]], Step[Concatenate[Shards, Given], Shards]
    ]:
        """Make a step that calls its function on each shard (Parquet file) of a dataset, in parallel.

        The function takes the shard's rows, and returns rows that fit `schema`. On a GPU, one call gets
        several shards. If the step produces no rows at all, it raises an error, unless `may_be_empty` is
        true.
        """
        return lambda function: Step(
            function, _plan_per_shard, name, schema=schema, may_be_empty=may_be_empty
        )

    def map_reduce(
        self, schema: pa.Schema, *maps: Map, name: str = "", may_be_empty: bool = False
    ) -> Callable[[Callable[..., Iterable[Row]]], Step[..., Shards]]:
        """Make a step that joins or groups tables by a key, and calls its function once for each key.

        The function is called as `function(key, rows of table 1, rows of table 2, ...)`, and returns rows
        that fit `schema`.

        `maps` has one element per input table, which says how to find a row's key. The element is either a
        column's name, or a function that converts the table to one with a `key` column.
        """
        options = {"schema": schema, "maps": maps, "may_be_empty": may_be_empty, "shard_rows": 5000}
        return lambda function: Step(function, _plan_map_reduce, name, **options)

    def coordinator(self, name: str = "") -> Callable[[Callable[Given, Result]], Step[Given, Result]]:
        """Make a step whose function runs in the flow's own process, and whose result is not cached.

        The function can call `run_jobs` to hand parts of its work to the Dask workers. Those jobs are cached.
        """
        return lambda function: Step(function, _plan_itself, name)


step = _StepDecorators()
