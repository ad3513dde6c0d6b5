"""Which stored receipts a run may reuse."""

import os
from pathlib import Path

from silversmith.infra import storage
from silversmith.infra.engine.receipts import stored_receipts


def test_a_receipt_that_hands_on_another_jobs_model_moves_with_it_and_goes_with_it(tmp_path):
    result = {"model": {"url": "/old/stages/train/a", "digest": "d"}}
    receipt = {"prefix": "/old/stages/weigh/b", "result": result, "shards": [], "files": []}
    storage.write_json(f"{tmp_path}/stages/weigh/b.json", receipt)
    assert stored_receipts(f"{tmp_path}/stages/weigh", ["b"]) == {}
    os.makedirs(model := tmp_path / "stages/train/a")
    assert Path(stored_receipts(f"{tmp_path}/stages/weigh", ["b"])["b"]["result"]["model"]["url"]) == model
