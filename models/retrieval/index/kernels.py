"""Compiled loops. `Postings` and `Embeddings` describe their arguments."""

import numpy as np
from numba import njit

_BLOCK = 64
# The sums of this many documents stay in the processor's cache.
_STRETCH = 2**16
# An impact is a term's saturation in a document, from 0 to this. A term's rounded factor is no higher.
_FULL = 255
# Their product loses this many bits, so that sixteen of the highest add up within 16 bits.
_SHIFT = 4
# Sums of float32 are rounded, so a bound leaves a little room.
_ROOM = 1e-4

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
def write_impacts(holders: Array, counts: Array, norms: Array, row: Array) -> None:
    for at in range(len(holders)):
        row[holders[at]] = round(_FULL * (counts[at] / (counts[at] + norms[holders[at]])))


@_compiled
def _add_exactly(
    holders: Array, counts: Array, row: Array, factor: float, norms: Array, chosen: Array, scores: Array
) -> None:
    """Add one common term's score to the chosen documents'."""
    for document in chosen:
        impact, norm = row[document], norms[document]
        room = _FULL - impact
        # Mostly only one count has this impact, and no posting need be read.
        if norm * _FULL < 0.9 * room * (room - 1):
            weight = np.float32(np.rint(norm * impact / room))
        else:
            at = min(int(np.searchsorted(holders, document)), len(holders) - 1)
            weight = np.float32(counts[at] if holders[at] == document else 0)
        scores[document] += factor * weight / (weight + norm)


@_compiled
def _add_four(four: tuple[Array, ...], factors: Array, sums: Array) -> None:
    """Reading rows side by side hides much of the wait for memory."""
    first, second, third, fourth = factors
    # The casts tell the compiler that 16 bits are enough.
    for at in range(len(sums)):
        sums[at] += (
            (np.uint16(four[0][at] * first) >> _SHIFT)
            + (np.uint16(four[1][at] * second) >> _SHIFT)
            + (np.uint16(four[2][at] * third) >> _SHIFT)
            + (np.uint16(four[3][at] * fourth) >> _SHIFT)
        )


@_compiled
def _add_impacts(impacts: Array, rows: Array, factors: Array, scores: Array) -> float:
    """Add the rows' terms to the scores in 16-bit integers, and give the width of their error."""
    unit, padding = max(factors.max(), factors.sum() / 2**_SHIFT) / _FULL, -len(rows) % 4
    rounded = np.floor(factors / unit)
    rows = np.append(rows, np.full(padding, rows[-1])).reshape(-1, 4)
    padded = np.append(rounded, np.zeros(padding)).astype(np.uint16).reshape(-1, 4)
    scale = np.float32(unit / _FULL * 2**_SHIFT)
    for start in range(0, len(scores), _STRETCH):
        part = scores[start : start + _STRETCH]
        sums = np.zeros(len(part), np.uint16)
        for group in range(len(rows)):
            a, b, c, d = rows[group]
            four = (impacts[a][start:], impacts[b][start:], impacts[c][start:], impacts[d][start:])
            _add_four(four, padded[group], sums)
        for at in range(len(part)):
            part[at] += scale * np.float32(sums[at])
    # An impact is rounded to the nearest, and a factor and a product are rounded down.
    of_impacts, of_factors = unit * rounded.sum() / _FULL, (factors - unit * rounded).sum()
    return of_impacts + of_factors + scale * len(factors)


@_compiled
def contenders(
    starts: Array,
    documents: Array,
    counts: Array,
    terms: Array,
    factors: Array,
    norms: Array,
    impacts: Array,
    rows: Array,
    scores: Array,
    count: int,
) -> Array:
    """The documents that can be among the best `count`, once their exact scores are in `scores`.

    The last terms are common, and have `rows` of impacts. These give every score to within a known error,
    so they are added exactly only for the few documents that come that near to the best.
    """
    rare = len(terms)
    while rare and rows[rare - 1] >= 0:
        rare -= 1
    rows = rows[rare:]
    add(starts, documents, counts, terms[:rare], factors[:rare], norms, scores)
    estimates = scores.copy() if len(rows) else scores
    error = _add_impacts(impacts, rows, factors[rare:], estimates) if len(rows) else 0.0
    peaks = _peaks(estimates)
    floor = (1 - _ROOM) * _nth_highest(peaks, count) - error
    # A match that is rounded to nothing still counts, if there are too few others.
    chosen = _reaching(estimates, peaks, floor) if floor > 0 or not error else np.flatnonzero(scores >= 0)
    for at in range(rare, len(terms)):
        span, row = slice(starts[terms[at]], starts[terms[at] + 1]), impacts[rows[at - rare]]
        _add_exactly(documents[span], counts[span], row, factors[at], norms, chosen, scores)
    return chosen
