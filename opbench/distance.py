"""The rules that turn two points into a cost."""

from typing import Any

import numpy as np

METRICS = ("euclidean", "euc_2d", "ceil_2d", "att", "man_2d", "max_2d", "geo", "great_circle")
EUCLIDEAN, EUC_2D, CEIL_2D, ATT, MAN_2D, MAX_2D, GEO, GREAT_CIRCLE = range(len(METRICS))

EARTH_RADIUS_KM = 6371.0088
TSPLIB_RADIUS_KM = 6378.388
TSPLIB_PI = 3.141592


def distance(rule: int, ax: Any, ay: Any, bx: Any, by: Any) -> Any:
    """The distance from a to b under `METRICS[rule]`; on the globe, x is the latitude.

    It takes arrays or scalars and calls nothing but ufuncs, so that numba can compile this very
    function for the solvers that keep no matrix.
    """
    dx, dy = ax - bx, ay - by
    if rule == EUCLIDEAN:
        return np.sqrt(dx * dx + dy * dy)
    if rule == EUC_2D:
        return np.floor(np.sqrt(dx * dx + dy * dy) + 0.5)
    if rule == CEIL_2D:
        return np.ceil(np.sqrt(dx * dx + dy * dy))
    if rule == ATT:
        return np.ceil(np.sqrt((dx * dx + dy * dy) / 10.0))
    if rule == MAN_2D:
        return np.floor(np.abs(dx) + np.abs(dy) + 0.5)
    if rule == MAX_2D:
        return np.floor(np.maximum(np.abs(dx), np.abs(dy)) + 0.5)
    if rule == GEO:
        # TSPLIB writes angles as DDD.MM: whole degrees, then minutes as hundredths.
        lat_a = TSPLIB_PI * (np.trunc(ax) + 5.0 * (ax - np.trunc(ax)) / 3.0) / 180.0
        lon_a = TSPLIB_PI * (np.trunc(ay) + 5.0 * (ay - np.trunc(ay)) / 3.0) / 180.0
        lat_b = TSPLIB_PI * (np.trunc(bx) + 5.0 * (bx - np.trunc(bx)) / 3.0) / 180.0
        lon_b = TSPLIB_PI * (np.trunc(by) + 5.0 * (by - np.trunc(by)) / 3.0) / 180.0
        q1, q2, q3 = np.cos(lon_a - lon_b), np.cos(lat_a - lat_b), np.cos(lat_a + lat_b)
        cosine = np.maximum(np.minimum(0.5 * ((1.0 + q1) * q2 - (1.0 - q1) * q3), 1.0), -1.0)
        return np.floor(TSPLIB_RADIUS_KM * np.arccos(cosine) + 1.0)
    parallels = np.cos(np.radians(ax)) * np.cos(np.radians(bx))
    haversine = np.sin(np.radians(dx) / 2) ** 2 + parallels * np.sin(np.radians(dy) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))
