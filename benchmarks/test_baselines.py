"""The baselines on all of Kool's `dist` sets, beside the means that Kool et al. published.

pytest benchmarks/test_baselines.py -s
"""

import pytest

import opbench

PUBLISHED = {20: (4.08, 5.30), 50: (12.46, 15.50), 100: (25.69, 30.52)}


@pytest.mark.parametrize("n", PUBLISHED)
def test_published_means(benchmark, tmp_path, n):
    options = {"dataset": f"kool-dist-{n}", "prove": 0, "out": tmp_path}
    rows = benchmark.pedantic(opbench.run, (["greedy", "tsiligirides"],), options)
    assert (rows["status"] == "feasible").sum() == 20_000
    means = rows.groupby("solver")["prize"].mean()
    print(f"\nn = {n}: greedy {means['greedy']:.4f}, tsiligirides {means['tsiligirides']:.4f}")
    greedy, sampling = PUBLISHED[n]
    assert round(means["greedy"], 2) == greedy
    assert means["tsiligirides"] == pytest.approx(sampling, rel=0.005)
