"""`lns` against EA4OP and against the best known values. About 45 minutes of one core.

opbench datasets fetch && pytest benchmarks/test_lns.py -s

With OPBENCH_RUNS set to a folder, the runs are kept there, and resumed.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import opbench
from opbench.registry import load_solver


def sample(dataset, count):
    """A fixed random sample, or the whole set."""
    instances = opbench.load_dataset(dataset)
    chosen = np.random.default_rng(0).permutation(len(instances))[:count]
    return [instances[k] for k in sorted(chosen)]


@pytest.fixture
def runs(tmp_path):
    return Path(os.environ.get("OPBENCH_RUNS", tmp_path))


@pytest.mark.parametrize(
    ("name", "dataset", "count", "seconds", "most_gap"),
    [
        ("oplib-small", "oplib:max_n=400", None, 1, 0.05),
        ("oplib-medium", "oplib:min_n=401:max_n=1100", None, 10, 0.3),
        ("oplib-large", "oplib:min_n=1101", 20, 60, 1.0),
    ],
)
def test_gap_to_the_best_known(benchmark, runs, name, dataset, count, seconds, most_gap):
    source = {"instances": sample(dataset, count)} if count else {"dataset": dataset}
    options = {"time_limit": seconds, "prove": 0, "jobs": 1, "out": runs / name} | source
    rows = benchmark.pedantic(opbench.run, (["lns"],), options)
    gaps = rows["gap_percent"]
    print(
        f"\n{name}: {len(rows)} instances, {rows['seconds'].mean():.2f} s each, mean gap "
        f"{gaps.mean():.3f}% ({gaps.clip(lower=0).mean():.3f}% with records as 0), worst "
        f"{gaps.max():.2f}%, {(gaps == 0).sum()} equal, {(gaps < 0).sum()} better"
    )
    assert gaps.clip(lower=0).mean() <= most_gap


def test_the_classic_values(benchmark, runs):
    options = {"time_limit": 0.1, "prove": 0, "jobs": 1, "out": runs / "classic"}
    options["dataset"] = ["tsiligirides", "chao"]
    rows = benchmark.pedantic(opbench.run, (["lns"],), options)
    reached = (rows["gap_percent"] <= 0).sum()
    print(f"\n{reached} of {len(rows)} reached, {rows['seconds'].mean():.3f} s each")
    assert reached == 89


@pytest.mark.parametrize(("dataset", "count"), [("kool-dist-100", 400), ("oplib:max_n=1100", 40)])
def test_a_fiftieth_of_ea4ops_time(benchmark, runs, dataset, count):
    """Each instance's limit follows from EA4OP's time on it, so this drives the solvers itself."""
    instances = sample(dataset, count)
    ea4op, lns = load_solver("ea4op"), load_solver("lns")
    if reason := ea4op.unsupported(instances[0]):
        pytest.skip(reason)
    lns.setup(opbench.Context())

    # One solver after the other, so that neither starts on caches that the other has emptied.
    answers = [ea4op.solve(instance, opbench.Context(time_limit=3600)) for instance in instances]

    def race(instance, theirs):
        fresh = instance.replace()  # with no matrix left over from the peer
        began = time.perf_counter()
        ours = lns.solve(fresh, opbench.Context(time_limit=theirs.seconds / 50))
        seconds = time.perf_counter() - began
        prizes = [opbench.check_route(instance, found.route).prize for found in (theirs, ours)]
        return instance.name, *prizes, theirs.seconds, seconds

    columns = ["instance", "ea4op", "lns", "ea4op_seconds", "lns_seconds"]
    rows = pd.DataFrame(
        benchmark.pedantic(lambda: list(map(race, instances, answers))), columns=columns
    )
    runs.mkdir(parents=True, exist_ok=True)
    rows.to_csv(runs / f"fiftieth-{dataset.partition(':')[0]}.csv", index=False)
    means, lead = rows.mean(numeric_only=True), 100 * (rows["lns"] / rows["ea4op"] - 1)
    wins, losses = (lead > 1e-9).sum(), (lead < -1e-9).sum()
    print(f"\n{means}\nlead {lead.mean():.3f}%, {wins} wins, {losses} losses")
    assert means["lns_seconds"] <= means["ea4op_seconds"] / 50
    assert means["lns"] >= means["ea4op"] and lead.mean() >= 0


FRESH_PROCESS = """
import re, time, opbench
began = time.perf_counter()
from opbench_solvers.search.lns import Lns
Lns().setup(opbench.Context())
loading = time.perf_counter() - began
[instance] = opbench.generate("kool-dist", 10_000, count=1)
first = []
def note(route):
    if opbench.check_route(instance, route).cost > 0.9 * instance.budget:
        first.append(time.perf_counter() - context.started)
context = opbench.Context(time_limit=20, on_report=note)
Lns().solve(instance, context)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(loading, first[0], int(peak) * 1024 / 1e6)
"""


def test_ten_thousand_vertices_in_a_fresh_process(benchmark):
    load_solver("lns").setup(opbench.Context())
    printed = benchmark.pedantic(subprocess.check_output, ([sys.executable, "-c", FRESH_PROCESS],))
    loading, first_route, megabytes = map(float, printed.split())
    print(
        f"\nloaded in {loading:.2f} s, first full route at {first_route:.2f} s, {megabytes:.0f} MB"
    )
    assert loading < 1 and first_route < 1 and megabytes < 500
