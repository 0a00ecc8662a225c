"""A stand-in for someone else's program: it walks to the nearest vertex while it can get home."""

import json
import sys
import time
from pathlib import Path


def nearest_tour(costs: list[list[float]], limit: float, depot: int) -> list[int]:
    tour, spent, unvisited = [depot], 0.0, set(range(len(costs))) - {depot}
    while True:
        legs = costs[tour[-1]]
        options = [v for v in unvisited if spent + legs[v] + costs[v][depot] <= limit]
        if not options:
            return tour
        tour.append(min(options, key=legs.__getitem__))
        unvisited.remove(tour[-1])
        spent += legs[tour[-1]]


if __name__ == "__main__":
    problem = json.loads(Path(sys.argv[1]).read_text())
    began = time.perf_counter()
    found = nearest_tour(**problem)
    print(json.dumps({"tour": found, "seconds": time.perf_counter() - began}))
