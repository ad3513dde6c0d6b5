"""The inner loops of search, compiled with Numba.

`Postings`, `Embeddings` and `bm25.Pruner` call these kernels, and describe the arrays that they take.
"""

import numpy as np
from numba import njit

# Scores are scanned in blocks of this many documents, so that a block with a low maximum can be skipped.
_BLOCK = 64
# The 16-bit sums of this many documents fit in the processor's cache.
_CACHED_DOCUMENTS = 2**16
# An impact is count / (count + norm), scaled to an integer from 0 to this. A rounded factor is no higher.
_MAX_IMPACT = 255
# Each product of an impact and a factor drops this many bits, so that sixteen such products fit in 16 bits.
_SHIFT = 4
# The pruning threshold is lowered by this share, to allow for rounding in sums of float32.
_TOLERANCE = 1e-4

_compiled = njit(cache=True, nogil=True, error_model="numpy")
Array = np.ndarray


@_compiled
def products(rows: Array, query: Array, sums: Array) -> None:
    """Write each 8-bit row's dot product with the query into `sums`."""
    for number in range(len(rows)):
        total = np.int32(0)
        for i in range(len(query)):
            total = np.int32(total + np.int32(rows[number, i]) * np.int32(query[i]))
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
    """Add each term's score to the `scores` of its documents, as `Postings.add` describes."""
    for i in range(len(terms)):
        span, factor = slice(starts[terms[i]], starts[terms[i] + 1]), factors[i]
        term_documents, term_weights = documents[span], weights[span]
        for posting in range(len(term_documents)):
            document, weight = term_documents[posting], np.float32(term_weights[posting])
            if norms is None:
                scores[document] += factor * weight
            else:
                scores[document] += factor * weight / (weight + norms[document])


@_compiled
def _block_maxima(scores: Array) -> Array:
    """Return the highest score in each block of documents, or 0 if none is positive."""
    # Positive floats sort as their bit patterns do, and the compiler vectorises a maximum of integers.
    bits, maxima = scores.view(np.int32), np.zeros(-(-len(scores) // _BLOCK), np.int32)
    for block in range(len(maxima)):
        part, maximum = bits[block * _BLOCK : (block + 1) * _BLOCK], np.int32(0)
        for i in range(len(part)):
            maximum = max(maximum, part[i])
        maxima[block] = maximum
    return maxima.view(np.float32)


@_compiled
def _at_least(scores: Array, maxima: Array, threshold: float) -> Array:
    """Return the documents whose score is positive and at least `threshold`."""
    threshold = max(threshold, 1e-30)
    blocks = np.flatnonzero(maxima >= threshold)
    found, size = np.empty(len(blocks) * _BLOCK + 1, np.int64), 0
    for i in range(len(blocks)):
        start = int(blocks[i]) * _BLOCK
        for document in range(start, min(start + _BLOCK, len(scores))):
            found[size] = document
            size += scores[document] >= threshold
    return found[:size]


@_compiled
def _nth_highest(values: Array, count: int) -> float:
    return np.partition(values, len(values) - count)[len(values) - count] if count <= len(values) else 0.0


@_compiled
def write_impacts(term_documents: Array, counts: Array, norms: Array, row: Array) -> None:
    """Fill a common term's `row` with its one-byte impact in each document that has the term."""
    for i in range(len(term_documents)):
        row[term_documents[i]] = round(_MAX_IMPACT * (counts[i] / (counts[i] + norms[term_documents[i]])))


@_compiled
def _add_exactly(
    term_documents: Array,
    counts: Array,
    row: Array,
    factor: float,
    norms: Array,
    chosen: Array,
    scores: Array,
) -> None:
    """Add one common term's exact BM25 score to the scores of the `chosen` documents."""
    for document in chosen:
        impact, norm = row[document], norms[document]
        headroom = _MAX_IMPACT - impact
        # Usually only one count rounds to this impact, so the count is recovered without reading a posting.
        if norm * _MAX_IMPACT < 0.9 * headroom * (headroom - 1):
            weight = np.float32(np.rint(norm * impact / headroom))
        else:
            i = min(int(np.searchsorted(term_documents, document)), len(term_documents) - 1)
            weight = np.float32(counts[i] if term_documents[i] == document else 0)
        scores[document] += factor * weight / (weight + norm)


@_compiled
def _add_four(four_rows: tuple[Array, ...], factors: Array, sums: Array) -> None:
    """Add four rows of impacts to `sums` in one pass, which hides much of the wait for memory."""
    first, second, third, fourth = factors
    # The casts tell the compiler that 16 bits are enough.
    for i in range(len(sums)):
        sums[i] += (
            (np.uint16(four_rows[0][i] * first) >> _SHIFT)
            + (np.uint16(four_rows[1][i] * second) >> _SHIFT)
            + (np.uint16(four_rows[2][i] * third) >> _SHIFT)
            + (np.uint16(four_rows[3][i] * fourth) >> _SHIFT)
        )


@_compiled
def _add_impacts(impacts: Array, rows: Array, factors: Array, scores: Array) -> float:
    """Add the common terms' approximate scores to `scores`, using 16-bit integers.

    Return the width of the interval within which each document's rounding error lies.
    """
    unit, padding = max(factors.max(), factors.sum() / 2**_SHIFT) / _MAX_IMPACT, -len(rows) % 4
    rounded = np.floor(factors / unit)
    rows = np.append(rows, np.full(padding, rows[-1])).reshape(-1, 4)
    padded = np.append(rounded, np.zeros(padding)).astype(np.uint16).reshape(-1, 4)
    scale = np.float32(unit / _MAX_IMPACT * 2**_SHIFT)
    for start in range(0, len(scores), _CACHED_DOCUMENTS):
        part = scores[start : start + _CACHED_DOCUMENTS]
        sums = np.zeros(len(part), np.uint16)
        for group in range(len(rows)):
            a, b, c, d = rows[group]
            four_rows = (impacts[a][start:], impacts[b][start:], impacts[c][start:], impacts[d][start:])
            _add_four(four_rows, padded[group], sums)
        for i in range(len(part)):
            part[i] += scale * np.float32(sums[i])
    # Impacts are rounded to the nearest integer, while factors and their products are rounded down.
    impact_error, factor_error = unit * rounded.sum() / _MAX_IMPACT, (factors - unit * rounded).sum()
    return impact_error + factor_error + scale * len(factors)


@_compiled
def candidates(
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
    """Return the documents that can be among the best `count`, and put their exact scores in `scores`.

    The last terms are the common ones, which have `rows` of impacts. The impacts estimate every score to
    within a known error. So the common terms are added exactly only for the few documents whose estimates
    come within that error of the best.
    """
    rare = len(terms)
    while rare and rows[rare - 1] >= 0:
        rare -= 1
    rows = rows[rare:]
    add(starts, documents, counts, terms[:rare], factors[:rare], norms, scores)
    estimates = scores.copy() if len(rows) else scores
    error = _add_impacts(impacts, rows, factors[rare:], estimates) if len(rows) else 0.0
    maxima = _block_maxima(estimates)
    threshold = (1 - _TOLERANCE) * _nth_highest(maxima, count) - error
    # If few documents score above the error, a match whose estimate was rounded to 0 may be in the top k.
    chosen = (
        _at_least(estimates, maxima, threshold) if threshold > 0 or not error else np.flatnonzero(scores >= 0)
    )
    for i in range(rare, len(terms)):
        span, row = slice(starts[terms[i]], starts[terms[i] + 1]), impacts[rows[i - rare]]
        _add_exactly(documents[span], counts[span], row, factors[i], norms, chosen, scores)
    return chosen
