"""The batching of triplets, whose positives are each other's negatives."""

import pyarrow as pa

from silversmith.infra.engine.shards import write_shard
from silversmith.models.training.batches import stream_batches


def test_no_batch_has_a_positive_twice_and_none_is_lost(tmp_path):
    keys = [0] * 9 + list(range(30))
    shard = write_shard(f"{tmp_path}/a.parquet", pa.table({"n": range(39), "length": keys, "distinct": keys}))
    seen = []
    for batch in stream_batches([shard], 8, 0):
        assert len({row["distinct"] for row in batch}) == len(batch) <= 8
        if len(seen := seen + [row["n"] for row in batch]) >= 39:
            break
    assert sorted(seen) == list(range(39))
