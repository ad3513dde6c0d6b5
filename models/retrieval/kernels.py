"""Compiled loops. `Postings` and `Embeddings` describe their arguments."""

import numpy as np
from numba import njit

_BLOCK = 64
# A first estimate of the floor is made once the postings read are this share of the documents.
_ESTIMATE_AT = 0.5
# Whole lists are read until what the other terms can add is this share of the floor.
_STOP_AT = 0.45
# Sums of float32 are rounded, so a bound leaves a little room.
_SLACK = 1 - 1e-4

_compiled = njit(cache=True, nogil=True, error_model="numpy")
Array = np.ndarray


@_compiled
def products(rows: Array, query: Array, sums: Array) -> None:
    for number in range(len(rows)):
        total = np.int32(0)
        for at in range(len(query)):
            total = np.int32(total + np.int32(rows[number, at]) * np.int32(query[at]))
        sums[number] = total


@_compiled
def add(
    starts: Array,
    documents: Array,
    weights: Array,
    terms: Array,
    factors: Array,
    norms: Array | None,
    scores: Array,
) -> None:
    for at in range(len(terms)):
        span, factor = slice(starts[terms[at]], starts[terms[at] + 1]), factors[at]
        holders, held = documents[span], weights[span]
        for posting in range(len(holders)):
            document, weight = holders[posting], np.float32(held[posting])
            if norms is None:
                scores[document] += factor * weight
            else:
                scores[document] += factor * weight / (weight + norms[document])


@_compiled
def _peaks(scores: Array) -> Array:
    """The highest score of each block, or 0."""
    # Positive floats are ordered as their bits are, and a maximum of integers is vectorised.
    bits, peaks = scores.view(np.int32), np.zeros(-(-len(scores) // _BLOCK), np.int32)
    for block in range(len(peaks)):
        part, peak = bits[block * _BLOCK : (block + 1) * _BLOCK], np.int32(0)
        for at in range(len(part)):
            peak = max(peak, part[at])
        peaks[block] = peak
    return peaks.view(np.float32)


@_compiled
def _reaching(scores: Array, peaks: Array, floor: float) -> Array:
    """The documents with a positive score of at least `floor`."""
    floor = max(floor, 1e-30)
    blocks = np.flatnonzero(peaks >= floor)
    found, size = np.empty(len(blocks) * _BLOCK + 1, np.int64), 0
    for at in range(len(blocks)):
        start = int(blocks[at]) * _BLOCK
        for document in range(start, min(start + _BLOCK, len(scores))):
            found[size] = document
            size += scores[document] >= floor
    return found[:size]


@_compiled
def _nth_highest(values: Array, count: int) -> float:
    return np.partition(values, len(values) - count)[len(values) - count] if count <= len(values) else 0.0


@_compiled
def _look_up(holders: Array, counts: Array, factor: float, norms: Array, chosen: Array, sums: Array) -> None:
    """Add one term's score to the `sums` of the chosen documents, which are in order."""
    posting, density = 0, len(holders) / len(norms)
    for at in range(len(chosen)):
        document = chosen[at]
        # Guess the place as if the documents were evenly spread, and gallop from there.
        if posting < len(holders):
            posting = min(max(posting + int((document - holders[posting]) * density), 0), len(holders) - 1)
        low, high, stride = posting, posting, 4
        while low > 0 and (low == len(holders) or holders[low] > document):
            low, high, stride = max(low - stride, 0), low, 2 * stride
        while high < len(holders) and holders[high] < document:
            low, high, stride = high, min(high + stride, len(holders)), 2 * stride
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if holders[middle] < document else (low, middle)
        posting = low
        if posting < len(holders) and holders[posting] == document:
            weight = np.float32(counts[posting])
            sums[at] += factor * weight / (weight + norms[document])


@_compiled
def max_score(
    starts: Array,
    documents: Array,
    counts: Array,
    terms: Array,
    factors: Array,
    norms: Array,
    scores: Array,
    count: int,
) -> Array:
    """MaxScore (Turtle and Flood 1995), a term at a time, for terms that come rarest first.

    No term adds more than its factor. Once `count` documents are known to reach a floor, the commonest terms
    are looked up only for the documents that could still reach it.
    """
    rest = np.append(np.cumsum(factors[::-1].astype(np.float64))[::-1], 0.0)
    done, read, floor, estimate_at = 0, 0, 0.0, _ESTIMATE_AT * len(scores)
    while done < len(terms) and rest[done] >= _STOP_AT * floor:
        size = starts[terms[done] + 1] - starts[terms[done]]
        if done and read + size > estimate_at:
            peaks = _peaks(scores)
            leaders = _reaching(scores, peaks, _nth_highest(peaks, count))[: 2 * count]
            sums = scores[leaders]
            for at in range(done, len(terms)):
                span = slice(starts[terms[at]], starts[terms[at] + 1])
                _look_up(documents[span], counts[span], factors[at], norms, leaders, sums)
            floor, estimate_at = max(floor, _SLACK * _nth_highest(sums, count)), 4 * (read + size)
            continue
        add(starts, documents, counts, terms[done : done + 1], factors[done : done + 1], norms, scores)
        done, read = done + 1, read + size
    peaks = _peaks(scores)
    floor = max(floor, _SLACK * _nth_highest(peaks, count))
    chosen = _reaching(scores, peaks, floor - rest[done])
    sums = scores[chosen]
    for at in range(done, len(terms)):
        span = slice(starts[terms[at]], starts[terms[at] + 1])
        _look_up(documents[span], counts[span], factors[at], norms, chosen, sums)
        hopeful = sums >= floor - rest[at + 1]
        chosen, sums = chosen[hopeful], sums[hopeful]
    scores[chosen] = sums
    return chosen
