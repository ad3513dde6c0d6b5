"""The inner loops of search, compiled with Numba.

`Postings`, `Embeddings` and `bm25.Pruner` call these kernels. Their docstrings describe the array arguments.
"""

import numpy as np
from numba import njit

# Scores are scanned in blocks of this many documents, so that a block with a low maximum can be skipped.
_BLOCK = 64
# Approximate BM25 scores are accumulated for this many documents at a time, so that their 16-bit sums stay in
# the CPU cache.
_CACHED_DOCUMENTS = 2**16
# A term's "impact" in a document is BM25's term-frequency part, count / (count + length norm), quantised to
# an integer from 0 to this value. The query's term weights are quantised to the same range.
_MAX_IMPACT = 255
# Approximate BM25 multiplies a term's 8-bit score by its 8-bit query weight, which fills 16 bits. Each
# product is shifted right by this many bits, so that the sum of sixteen products still fits in 16 bits.
_SHIFT = 4
# The cut-off score for BM25's top k is lowered by this fraction. Otherwise float32 rounding could exclude a
# document that belongs in the top k.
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
    """Add each query term's score to `scores`, for every document in that term's postings.

    `starts`, `documents` and `weights` are the arrays of a `Postings`. `factors` has the weight of each of
    the `terms` in the query. A term adds `factor * weight` to a document's score. If BM25's length
    normalisations (`norms`) are given, it adds `factor * weight / (weight + norm)`.
    """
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
    """Return the highest score in each block of 64 consecutive documents, or 0 if none is positive."""
    # Compare the scores' bit patterns as int32. Positive floats sort the same way as their bit patterns, and
    # the compiler can vectorise an integer maximum.
    bits, maxima = scores.view(np.int32), np.zeros(-(-len(scores) // _BLOCK), np.int32)
    for block in range(len(maxima)):
        part, maximum = bits[block * _BLOCK : (block + 1) * _BLOCK], np.int32(0)
        for i in range(len(part)):
            maximum = max(maximum, part[i])
        maxima[block] = maximum
    return maxima.view(np.float32)


@_compiled
def _at_least(scores: Array, maxima: Array, threshold: float) -> Array:
    """Return the documents whose score is positive and at least `threshold`.

    `maxima` has the highest score in each block of 64 documents, so that whole blocks can be skipped.
    """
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
    """Precompute BM25's term-frequency factor, count / (count + norm), for one term's documents.

    The values, called impacts, are quantised to 0-255 and written to `row`, which is indexed by document id.
    """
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
    """Add one frequent term's exact BM25 score to `scores`, for the documents in `chosen` only.

    `row` has a byte for every document: the term's count / (count + norm), scaled to 0-255. The exact count
    can usually be recovered from that byte, without a search of the postings.
    """
    for document in chosen:
        impact, norm = row[document], norms[document]
        headroom = _MAX_IMPACT - impact
        # The byte is impact = round(255 * count / (count + norm)), where norm is BM25's length normaliser.
        # The test below holds if only one integer count gives this byte. Then the formula can be inverted.
        # Otherwise the count is looked up in the term's postings, by a slower binary search.
        if norm * _MAX_IMPACT < 0.9 * headroom * (headroom - 1):
            weight = np.float32(np.rint(norm * impact / headroom))
        else:
            i = min(int(np.searchsorted(term_documents, document)), len(term_documents) - 1)
            weight = np.float32(counts[i] if term_documents[i] == document else 0)
        scores[document] += factor * weight / (weight + norm)


@_compiled
def _add_four(four_rows: tuple[Array, ...], factors: Array, sums: Array) -> None:
    """Add four query terms' approximate BM25 scores to `sums`, which has a total for each document.

    Each of the `four_rows` has one term's 8-bit score in every document, and `factors` has the terms' query
    weights. One loop over four arrays is faster than four loops, because the memory loads overlap.
    """
    first, second, third, fourth = factors
    # The casts to uint16 let the compiler use 16-bit arithmetic, and not widen the products.
    for i in range(len(sums)):
        sums[i] += (
            (np.uint16(four_rows[0][i] * first) >> _SHIFT)
            + (np.uint16(four_rows[1][i] * second) >> _SHIFT)
            + (np.uint16(four_rows[2][i] * third) >> _SHIFT)
            + (np.uint16(four_rows[3][i] * fourth) >> _SHIFT)
        )


@_compiled
def _add_impacts(impacts: Array, rows: Array, factors: Array, scores: Array) -> float:
    """Add approximate BM25 scores for the query's frequent terms to `scores`, using 16-bit integers.

    `impacts[rows[i]]` has term i's one-byte score in every document, and `factors[i]` is its query weight.
    Return an error bound: the most by which rounding can shift one document's score relative to another's.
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
    # Return a bound on the quantisation error of the estimated BM25 scores. The error has three sources:
    # rounding the documents' term scores, truncating the query weights, and truncating each product by the
    # bit shift.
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
    """Return the ids of the documents that may be in BM25's top `count`, with exact scores put in `scores`.

    The query's `terms` must be ordered with the rare terms first.

    1. Score the rare terms exactly, from their postings.
    2. Estimate the frequent terms from their precomputed 8-bit scores, `impacts[rows[i]]`.
    3. Keep the few documents that could be among the best, given the estimate's error bound.
    4. Score the frequent terms exactly for those documents.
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
    # Keep the documents whose estimated BM25 score reaches the threshold for the top k. Allowing for rounding
    # error can push that threshold to 0 or below, and then any document may be in the top k. In that case
    # drop only the deleted and filtered-out documents, whose scores are -inf.
    chosen = (
        _at_least(estimates, maxima, threshold) if threshold > 0 or not error else np.flatnonzero(scores >= 0)
    )
    for i in range(rare, len(terms)):
        span, row = slice(starts[terms[i]], starts[terms[i] + 1]), impacts[rows[i - rare]]
        _add_exactly(documents[span], counts[span], row, factors[i], norms, chosen, scores)
    return chosen
