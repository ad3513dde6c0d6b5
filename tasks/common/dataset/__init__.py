"""Operations on sharded rows: scanning, sampling, deduplication and the validation split."""
