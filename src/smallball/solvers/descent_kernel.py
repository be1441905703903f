"""The compiled core of block descent and cluster descent.

Both move a few coefficients at a time, reach the design through `_read` and `_write`, and run under one
accelerated loop. They share this file because a cached kernel cannot call into another.

A call starts from exact correlations, the `origin`, and tracks only their change. Single precision is enough
for that, and twice as fast. Its error shrinks with the distance travelled, so a new call refines the last.
"""

from typing import Any

import numpy as np

from .._jit import integer, kernel, subroutine
from .._types import Array

GRAM, DENSE, SPARSE = range(3)
# Why `descend` returned.
FINISHED, STALLED, DRIFTED = range(3)
# Which coefficients a sweep visits: those in use or nearly so, the others, or both.
WARM, COLD, ALL = 1, 2, 3
# A block at zero counts as warm when its correlations reach this share of what it takes to enter.
NEARLY = 0.98
# Stands for the number of passes in a block whose Gram matrix is a multiple of the identity.
SPHERICAL = -1
# The sweeps that Anderson's extrapolation remembers.
MEMORY = 5
# The sweeps over which the pace of convergence is measured.
EPOCH = 12
# The error of single precision, as a share of the distance travelled.
DRIFT = 2e-6


@subroutine
def _dots(a: Array, at: int, b: Array, b0: int, b1: int, b2: int, b3: int, n: int) -> tuple[Any, ...]:
    """The products of one row of `a` with four rows of `b`."""
    t0 = t1 = t2 = t3 = np.float32(0)
    for i in range(n):
        t0 += a[at + i] * b[b0 + i]
        t1 += a[at + i] * b[b1 + i]
        t2 += a[at + i] * b[b2 + i]
        t3 += a[at + i] * b[b3 + i]
    return t0, t1, t2, t3


@subroutine
def _read(X: Any, state: Array, order: Array, start: int, stop: int, out: Array) -> None:
    """Set ``out[k]`` to the change in the correlation of coefficient ``order[k]``.

    Up to three entries past `stop` are spoilt.
    """
    mode, n, means, tail, unit, values, indices, shares, places, factors, loadings = X
    k = start
    while k < stop:
        column, end, at = places[order[k], 0], places[order[k], 1], places[order[k], 2]
        total = np.float32(0)
        if mode == GRAM:
            total = state[end]
        elif mode == SPARSE and len(shares):
            for e in range(column, end):
                total += (
                    values[e] * shares[at + indices[e]] * (state[at + indices[e]] - state[means + indices[e]])
                )
        elif mode == SPARSE:
            for e in range(column, end):
                total += values[e] * state[at + indices[e]]
        else:
            j1, j2, j3 = order[min(k + 1, stop - 1)], order[min(k + 2, stop - 1)], order[min(k + 3, stop - 1)]
            if k + 1 < stop and places[j1, 2] == places[j2, 2] == places[j3, 2] == at:
                four = _dots(state, at, values, column, places[j1, 0], places[j2, 0], places[j3, 0], n)
            elif k + 1 < stop and places[j1, 0] == places[j2, 0] == places[j3, 0] == column:
                four = _dots(values, column, state, at, places[j1, 2], places[j2, 2], places[j3, 2], n)
            else:
                for i in range(n):
                    total += values[column + i] * state[at + i]
                out[k], k = total, k + 1
                continue
            out[k], out[k + 1], out[k + 2], out[k + 3] = four
            k += 4
            continue
        out[k], k = total, k + 1
    for k in range(start, stop):
        change = out[k] * factors[order[k]]
        for d in range(loadings.shape[1]):
            change += loadings[order[k], d] * state[tail + np.uintp(d)]
        out[k] = change * unit


@subroutine
def _write(X: Any, state: Array, order: Array, start: int, stop: int, steps: Array) -> None:
    """Bring the state up to date after ``steps[k]`` was added to coefficient ``order[k]``. Spoils `steps`."""
    mode, n, means, tail, unit, values, indices, shares, places, factors, loadings = X
    for k in range(start, stop):
        step = steps[k] / unit
        for d in range(loadings.shape[1]):
            state[tail + np.uintp(d)] += step * loadings[order[k], d]
        steps[k] = step * factors[order[k]]
    k = start
    while k < stop:
        column, end, at = places[order[k], 0], places[order[k], 1], places[order[k], 2]
        s0 = np.float32(steps[k])
        if s0 == 0:
            pass
        elif mode == SPARSE:
            for e in range(column, end):
                state[at + indices[e]] -= s0 * values[e]
            for e in range(column, end if len(shares) else column):
                state[means + indices[e]] -= s0 * values[e] * shares[at + indices[e]]
        elif (
            k + 3 < stop
            and places[order[k + 1], 2] == places[order[k + 2], 2] == places[order[k + 3], 2] == at
        ):
            c1, c2, c3 = places[order[k + 1], 0], places[order[k + 2], 0], places[order[k + 3], 0]
            s1, s2, s3 = np.float32(steps[k + 1]), np.float32(steps[k + 2]), np.float32(steps[k + 3])
            for i in range(n):
                state[at + i] -= (
                    s0 * values[column + i] + s1 * values[c1 + i] + s2 * values[c2 + i] + s3 * values[c3 + i]
                )
            k += 3
        else:
            for i in range(n):
                state[at + i] -= s0 * values[column + i]
        k += 1


@subroutine
def _erase(X: Any, state: Array, order: Array, start: int, stop: int) -> None:
    """Return to zero a state that only these coefficients were written to."""
    for k in range(start, stop):
        column, end, at = X.places[order[k], 0], X.places[order[k], 1], X.places[order[k], 2]
        if X.mode == SPARSE:
            for e in range(column, end):
                state[at + X.indices[e]] = state[X.means + X.indices[e]] = 0
        elif k == start or at != X.places[order[k - 1], 2]:
            for i in range(X.width):
                state[at + i] = 0
    for i in range(X.tail, np.uintp(len(state))):
        state[i] = 0


@subroutine
def _loss(X: Any, x: Array, base: Array, origin: Array) -> tuple[float, float]:
    """The loss at `x` less that at `base`, and the quadratic part of it."""
    m, n = len(base), integer(X.width)
    state, linear, square = x[m:], 0.0, 0.0
    for j in range(m):
        linear += (x[j] - base[j]) * origin[j]
    if X.mode == GRAM:
        for j in range(m):
            square -= (x[j] - base[j]) * X.factors[j] * state[X.places[j, 1]] / X.unit
    elif len(X.shares):
        for i in range(len(X.shares)):
            square += X.shares[i] * (state[i] - state[integer(X.means) + i % n]) ** 2
    else:
        for i in range(X.tail):
            square += state[i] ** 2
    for i in range(X.tail, np.uintp(len(state))):
        square -= state[i] ** 2
    return square * X.unit**2 / 2 - linear, square * X.unit**2 / 2


@subroutine
def _soft(value: float, threshold: float, positive: bool) -> float:
    return np.copysign(max((value if positive else abs(value)) - threshold, 0.0), value)


@subroutine
def _minimize_block(blocks: Any, g: int, alpha: float, work: Array) -> None:
    """Approach the w that minimizes ``w H w / 2 - v w`` plus the penalty, for the block's Gram matrix H.

    `work` holds the correlations in v's place, and the old w.
    """
    l1, l2, positive, spans, grams = blocks.l1, blocks.l2, blocks.positive, blocks.spans, blocks.grams
    start, stop, radius = blocks.starts[g], blocks.starts[g + 1], alpha * blocks.radii[g]
    v, w, q = work[0], work[1], work[3]
    if blocks.passes[g] == SPHERICAL:
        own, length = grams[spans[start, 2] + start], 0.0
        for k in range(start, stop):
            w[k] = _soft(v[k] + own * w[k], alpha * l1[k], positive)
            length += w[k] ** 2
        curvature = own + alpha * l2[start]
        scale = (1 - radius / np.sqrt(length)) / curvature if length > radius**2 and curvature > 0 else 0.0
        for k in range(start, stop):
            w[k] *= scale
        return
    for turn in range(blocks.passes[g]):
        pull, length, square = 0.0, 0.0, 0.0  # The last is w H w, and q is H w.
        for k in range(start, stop):
            total, shift = 0.0, spans[k, 2]
            for i in range(spans[k, 0], spans[k, 1]):
                total += grams[shift + i] * w[i]
            q[k], v[k] = total, v[k] if turn else v[k] + total
            pull += _soft(v[k], alpha * l1[k], positive) ** 2
            length += w[k] ** 2
            square += total * w[k]
        if not pull > radius**2:
            for k in range(start, stop):
                w[k] = 0
            return
        # The norm lies below a parabola that touches it at w, which makes a pass over the block a lasso's.
        bend, slope, length = radius / np.sqrt(length) if radius else 0.0, 0.0, 0.0
        for k in range(start, stop):
            shift = spans[k, 2]
            own, old, threshold = grams[shift + k], w[k], alpha * l1[k]
            if bend == np.inf:  # Leave zero along the steepest direction.
                new = _soft(v[k], threshold, positive)
            else:
                curvature = own + alpha * l2[k] + bend
                inverse = 1 / curvature if curvature > 0 else 0.0
                new = _soft(v[k] + own * old - q[k], threshold, positive) * inverse
            square += (new - old) * (2 * q[k] + own * (new - old))
            slope += v[k] * new - min(threshold, 1e300) * abs(new)
            length += new**2
            w[k] = new
            for i in range(k + np.uintp(1), spans[k, 1]):
                q[i] += grams[shift + i] * (new - old)
        if radius:  # The parabola is too steep along w itself, where the norm is linear.
            scale = max(slope - radius * np.sqrt(length), 0.0) / square if square > 0 else 0.0
            for k in range(start, stop):
                w[k] *= scale


@subroutine
def _sweep_blocks(
    X: Any,
    blocks: Any,
    x: Array,
    origin: Array,
    states: Array,
    alpha: float,
    visit: int,
    turns: Array,
    work: Array,
) -> float:
    """Minimize over each block in turn. Returns the largest violation of optimality, as a dual norm."""
    order, starts, l1, l2, spans = blocks.order, blocks.starts, blocks.l1, blocks.l2, blocks.spans
    v, w, steps, column, state, blank = work[0], work[1], work[2], work[3], states[0], states[1]
    error = 0.0
    for g in turns:
        if not visit & (WARM if blocks.warm[g] else COLD):
            continue
        start, stop, radius = starts[g], starts[g + 1], alpha * blocks.radii[g]
        _read(X, state, order, integer(start), integer(stop), v)
        pull, near, length, size, aligned = 0.0, 0.0, 0.0, 0.0, 0.0
        for k in range(start, stop):
            v[k], w[k] = v[k] + origin[order[k]], x[order[k]]
            z = v[k] - alpha * l2[k] * w[k]
            pull += _soft(z, alpha * l1[k], blocks.positive) ** 2
            near += _soft(z, NEARLY * alpha * l1[k], blocks.positive) ** 2
            length += w[k] ** 2
            size += min(l1[k], 1e300) * abs(w[k])
            aligned += z * w[k]
        blocks.warm[g] = length > 0 or near > (NEARLY * radius) ** 2
        if not (length or pull > radius**2):
            continue
        error = max(error, (np.sqrt(pull) - radius) / blocks.units[g])
        if length:
            size += blocks.radii[g] * np.sqrt(length)
            error = max(error, (alpha * size - aligned) / max(size, blocks.units[g] * np.sqrt(length)))

        if not blocks.passes[g]:  # Its Gram matrix is not known yet.
            # Updating coupled outputs at once can double the curvature.
            safety, diagonal, whole = 2.0 if len(X.shares) and spans[start, 1] < stop else 1.0, 0.0, 0.0
            spherical = True
            for k in range(integer(start), integer(stop)):
                probe = X.unit / (X.factors[order[k]] or 1.0)  # It keeps the state near 1.
                steps[k] = -safety * probe
                _write(X, blank, order, k, k + 1, steps)
                _read(X, blank, order, k, integer(spans[k, 1]), column)
                _erase(X, blank, order, k, k + 1)
                for i in range(np.uintp(k), spans[k, 1]):
                    column[i] /= probe
                    blocks.grams[spans[k, 2] + i] = blocks.grams[spans[i, 2] + np.uintp(k)] = column[i]
                    whole += column[i] ** 2
                diagonal += column[k] ** 2
                spherical &= column[k] == column[start]
            spherical = spherical and whole <= diagonal * (1 + 1e-14)
            blocks.passes[g] = SPHERICAL if spherical else 1 if whole <= 1.6 * diagonal else 3
        _minimize_block(blocks, g, alpha, work)
        for k in range(start, stop):
            steps[k], x[order[k]] = w[k] - x[order[k]], w[k]
        _write(X, state, order, integer(start), integer(stop), steps)
    return error


@subroutine
def _blocks_value(blocks: Any, x: Array) -> float:
    """The penalty. Blocks that an extrapolation has moved off zero become warm."""
    total = 0.0
    for g in range(len(blocks.radii)):
        length = 0.0
        for k in range(blocks.starts[g], blocks.starts[g + 1]):
            w = x[blocks.order[k]]
            if w:
                length += w * w
                total += (
                    np.inf
                    if blocks.positive and w < 0
                    else (blocks.l1[k] + blocks.l2[k] * abs(w) / 2) * abs(w)
                )
        if length:
            total += blocks.radii[g] * np.sqrt(length)
            blocks.warm[g] = True
    return total


@subroutine
def _sort(order: Array, keys: Array, start: int, stop: int) -> None:
    """Shell's sort of both arrays by falling keys. It is quick on what is nearly sorted."""
    gap = stop - start
    while gap > 1:
        gap = gap // 6 | 1 if gap > 40 else 1
        for k in range(start + gap, stop):
            item, key = order[k], keys[k]
            while k >= start + gap and keys[k - gap] < key:
                order[k], keys[k] = order[k - gap], keys[k - gap]
                k -= gap
            order[k], keys[k] = item, key


@subroutine
def _clusters_value(clusters: Any, x: Array) -> float:
    """The sorted l1 norm. It leaves `clusters.order` and `clusters.levels` sorted for `x`."""
    order, levels, count, total = clusters.order, clusters.levels, integer(0), 0.0
    for k in range(len(order)):
        j, levels[k] = order[k], 0
        if x[j]:
            order[k], order[count], levels[count] = order[count], j, abs(x[j])
            count += 1
    _sort(order, levels, integer(0), count)
    for k in range(count):
        total += levels[k] * clusters.weights[k]
    return total


@subroutine
def _settle(levels: Array, sums: Array, start: int, size: int, free: float, cost: float) -> tuple[int, float]:
    """The best rank and magnitude for the `size` coefficients at rank `start`, when all others stay.

    Unpenalized, they would have the magnitude `free`. Each unit of weight takes `cost` from it.
    """
    best, rank = free - cost * (sums[start + size] - sums[start]), start
    while rank > 0 and best > levels[rank - 1]:
        level = levels[rank - 1]
        while rank > 0 and levels[rank - 1] == level:
            rank -= 1
        best = max(free - cost * (sums[rank + size] - sums[rank]), level)
    while rank >= start and rank + size < len(levels) and max(best, 0.0) < levels[rank + size]:
        level = levels[rank + size]
        while rank + size < len(levels) and levels[rank + size] == level:
            rank += 1
        best = min(free - cost * (sums[rank + size] - sums[rank]), level)
    return rank, max(best, 0.0)


@subroutine
def _split(clusters: Any, pulls: Array, top: int, stop: int, alpha: float, excesses: Array) -> int:
    """Rank a cluster's members by their outward `pulls`, and pool those that the weights hold together.

    Returns the number of pieces. Piece i ends at ``clusters.ends[i]``, counting from 1.
    """
    ends, count = clusters.ends, 0
    ends[0] = top
    _sort(clusters.order, pulls, top, stop)
    for k in range(top, stop):
        clusters.members[k], excess, size = clusters.order[k], pulls[k] - alpha * clusters.weights[k], 1
        while count and excesses[count] * size <= excess * (ends[count] - ends[count - 1]):
            excess, size, count = excess + excesses[count], size + ends[count] - ends[count - 1], count - 1
        count += 1
        excesses[count], ends[count] = excess, k + 1
    return count


@subroutine
def _sweep_clusters(
    X: Any,
    clusters: Any,
    x: Array,
    origin: Array,
    states: Array,
    alpha: float,
    visit: int,
    turns: Array,
    work: Array,
) -> float:
    """Minimize over the magnitude of each cluster in turn, or of its pieces if it wants to come apart.

    Returns the largest violation of optimality, as a dual norm.
    """
    order, levels, weights, sums, codes, keys, bends, members, ends, warm = clusters
    pulls, signs, steps, excesses, due, state, blank = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        states[0],
        states[1],
    )
    m, error = len(order), 0.0
    _clusters_value(clusters, x)  # Sorts.
    for j in range(m):
        due[j] = visit & (WARM if x[j] or warm[j] else COLD)
    for chosen in turns:
        if not due[chosen]:
            continue
        level, top, remaining = abs(x[chosen]), integer(0), m
        while remaining > 1:
            top += remaining // 2 * (levels[top + remaining // 2 - 1] > level)
            remaining -= remaining // 2
        bottom = stop = top
        while bottom < m and levels[bottom] == level:
            j, bottom = order[bottom], bottom + 1
            if level or due[j]:
                order[bottom - 1], order[stop], due[j], warm[j], stop = order[stop], j, 0, level > 0, stop + 1
        _read(X, state, order, top, stop, pulls)
        bottom, stop = stop, top
        for k in range(top, bottom):
            j = order[k]
            pull = (pulls[k] + origin[j]) * np.sign(x[j]) if level else abs(pulls[k] + origin[j])
            if level or pull > NEARLY * alpha * weights[m - 1]:
                order[k], order[stop], pulls[stop], warm[j], stop = order[stop], j, pull, True, stop + 1

        for piece in range(_split(clusters, pulls, top, stop, alpha, excesses)):
            first, last = ends[piece], ends[piece + 1]
            if not level and excesses[piece + 1] <= 0:
                break
            size, start = last - first, first
            error = max(error, abs(excesses[piece + 1]) / size * last / sums[last])
            while order[start] != members[first]:  # Earlier pieces may have passed it on their way down.
                start -= 1
            fresh = level and not piece
            if not fresh:
                _read(X, state, members, first, last, pulls)
            pull, key, name, longest = 0.0, 0, members[first], 0.0
            for k in range(first, last):
                j = members[k]
                signs[k] = np.sign(x[j] if level else pulls[k] + origin[j])
                pull += pulls[k] if fresh else (pulls[k] + origin[j]) * signs[k]
                key, name, longest = key + codes[j] * int(signs[k]), min(name, j), max(longest, X.factors[j])
            if keys[name] != abs(key):  # The curvature is kept for as long as members and signs stay.
                probe = X.unit / (longest or 1.0)
                for k in range(first, last):
                    steps[k] = -signs[k] * probe
                _write(X, blank, members, first, last, steps)
                _read(X, blank, members, first, last, pulls)
                _erase(X, blank, members, first, last)
                keys[name], bends[name] = abs(key), 0.0
                for k in range(first, last):
                    bends[name] += pulls[k] * signs[k] / probe
            bend = max(bends[name], 1e-8 * longest**2, 1e-300)  # Members may cancel up to rounding.
            free = level + pull / bend
            rank, best = _settle(levels, sums, start, size, abs(free), alpha / bend)
            for k in range(start - 1, rank - 1, -1):
                order[k + size], levels[k + size] = order[k], levels[k]
            for k in range(start, rank):
                order[k], levels[k] = order[k + size], levels[k + size]
            for k in range(first, last):
                j, new = members[k], best * signs[k] * np.sign(free)
                order[rank + k - first], levels[rank + k - first], steps[k], x[j] = j, best, new - x[j], new
            _write(X, state, members, first, last, steps)
    return error


@subroutine
def _extrapolate(points: Array, moves: Array, tables: Array, newest: int, count: int, out: Array) -> None:
    """Anderson's mix of the last `count` points: the one whose sweeps' `moves` cancel best."""
    products, system, mix = tables[0], tables[1], tables[2, 0]
    for a in range(count):
        total = 0.0
        for i in range(moves.shape[1]):
            total += moves[a, i] * moves[newest, i]
        products[a, newest] = products[newest, a] = total
    for a in range(count):
        mix[a] = 1
        for b in range(count):
            system[a, b] = products[a, b] * (1 + 1e-8 * (a == b))
    for a in range(count):
        for b in range(a + 1, count):
            factor = system[b, a] / system[a, a]
            mix[b] -= factor * mix[a]
            for c in range(a, count):
                system[b, c] -= factor * system[a, c]
    total = 0.0
    for a in range(count - 1, -1, -1):
        for b in range(a + 1, count):
            mix[a] -= system[a, b] * mix[b]
        mix[a] /= system[a, a]
        total += mix[a]
    _copy(points[newest], out)
    for a in range(count):
        share = mix[a] / total
        for i in range(len(out) if a != newest else 0):
            out[i] += share * (points[a, i] - points[newest, i])


@subroutine
def _copy(source: Array, out: Array) -> None:
    for i in range(len(source)):
        out[i] = source[i]


@subroutine
def _shuffle(turns: Array, seed: int) -> None:
    random = np.uint64(seed)
    for i in range(1, len(turns)):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        k = (random >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        turns[i], turns[k] = turns[k], turns[i]


@kernel
def descend(
    X: Any,
    blocks: Any,
    clusters: Any,
    turns: Array,
    w: Array,
    origin: Array,
    alphas: Array,
    coefs: Array,
    target: float,
    precision: float,
    floor: float,
    patience: int,
    burst: int,
    paces: Array,
) -> tuple[int, int, int]:
    """Fill a row of `coefs` for each alpha, from `w` on, and leave the last point in `w`.

    One of `blocks` and `clusters` is None. A row is solved when its gap is near `target` and its relative
    error near `precision`, or when no violation is above `floor`. Returns the number of solved rows, the
    number of sweeps (at most `patience` for one row, and about `burst` in all), and why it stopped.

    Extrapolation needs the same `turns` in every sweep, but a fixed order crawls where all columns share a
    factor, and a random one does not. `paces` holds the last rate of each, and the better one is used.
    """
    m, length = len(w), integer(X.tail) + X.loadings.shape[1]
    # A point holds the coefficients and then the state, which is linear in them, so points can be mixed.
    points, moves, tables = (
        np.zeros((MEMORY + 2, m + length)),
        np.zeros((MEMORY, m)),
        np.zeros((3, MEMORY, MEMORY)),
    )
    x, trial, every = points[MEMORY], points[MEMORY + 1], np.empty(m, np.uintp)
    work, states = np.zeros((5, m + 4)), np.zeros((2, length), np.float32)
    for j in range(m):
        x[j], every[j] = w[j], j
    solved, sweeps, reason, distance = 0, 0, FINISHED, 0.0
    while solved < len(alphas) and sweeps < burst and reason == FINISHED:
        alpha = alphas[solved]
        if solved > 1 and 0 < alphas[solved - 1] - alpha <= 2 * (alphas[solved - 2] - alphas[solved - 1]):
            stride = (alphas[solved - 1] - alpha) / (alphas[solved - 2] - alphas[solved - 1])
            for j in range(m):
                x[j] += stride * (coefs[solved - 1, j] - coefs[solved - 2, j]) if x[j] else 0.0
        if solved:  # A new state sheds the rounding errors that extrapolation has blown up.
            for j in range(m):
                work[0, j] = x[j] - w[j]
            _copy(states[1], states[0])
            _write(X, states[0], every, integer(0), m, work[0])
            _copy(states[0], x[m:])

        visit, remembered, leap, earlier, reason = integer(ALL), integer(0), 0.0, np.inf, STALLED
        for turn in range(patience):
            shuffled = clusters is None and paces[1] < paces[0]
            if shuffled:
                _shuffle(turns, sweeps)
            newest = remembered % MEMORY
            _copy(x[:m], moves[newest])
            _copy(x[m:], states[0])
            if blocks is not None:
                error, value = (
                    _sweep_blocks(X, blocks, x, origin, states, alpha, visit, turns, work),
                    _blocks_value(blocks, x),
                )
            if clusters is not None:
                error, value = (
                    _sweep_clusters(X, clusters, x, origin, states, alpha, visit, turns, work),
                    _clusters_value(clusters, x),
                )
            _copy(states[0], x[m:])
            distance, sweeps, size, moved = distance if sweeps else error, sweeps + 1, 0.0, 0.0
            for j in range(m):
                moves[newest, j] = (x[j] - moves[newest, j]) * X.factors[j]
                moved += moves[newest, j] ** 2
                size += (x[j] * X.factors[j]) ** 2

            allowed = max(min(target / value, precision * alpha) if value else 0.0, floor)
            drift = DRIFT * (distance + abs(alphas[0] - alpha))
            if error <= drift and drift > allowed:
                reason = DRIFTED
                break
            if error <= floor or (error <= allowed and max(leap, moved) <= precision**2 * size):
                if visit & COLD:
                    reason = FINISHED
                    break
                visit = COLD
                continue
            if visit == COLD:
                visit, remembered = WARM, 0
                continue
            visit = ALL if X.mode == GRAM or turn % EPOCH == 7 else WARM
            if turn % EPOCH == 0:
                if turn:
                    paces[int(shuffled)] = error / earlier
                earlier = error
            if shuffled:
                remembered, leap = 0, 0.0
                continue

            _copy(x, points[newest])
            remembered, leap = remembered + 1, 0.0
            _extrapolate(points, moves, tables, newest, min(remembered, MEMORY), trial)
            if remembered > 1:
                if blocks is not None:
                    rise = _blocks_value(blocks, trial) - value
                if clusters is not None:
                    rise = _clusters_value(clusters, trial) - value
                loss, square = _loss(X, x, w, origin)
                if _loss(X, trial, w, origin)[0] + alpha * rise < loss + 1e-6 * square:
                    for j in range(m):
                        leap += ((trial[j] - x[j]) * X.factors[j]) ** 2
                    _copy(trial, x)
                elif remembered > 2:
                    remembered = 0

        if reason == FINISHED:
            _copy(x[:m], coefs[solved])
            solved += 1
    _copy(x[:m], w)
    return solved, sweeps, reason
