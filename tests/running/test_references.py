import sqlite3
from contextlib import closing

import pytest

import opbench
from opbench.datasets import Reference
from opbench.running import plan, proving
from running.experiments import line, plugin
from truth import awkward_instance, brute_force


def proofs_in(folder):
    with closing(sqlite3.connect(f"{folder}/run.sqlite")) as store:
        return store.execute("SELECT instance, time_limit, status FROM proofs").fetchall()


def test_a_plugins_proof_is_never_a_reference(run):
    row = run(plugin("Best:proves=true"), line("a")).iloc[0]
    assert (row["status"], row["reference_kind"]) == ("optimal", "best_in_run")


def test_a_bound_below_a_checked_route_is_flagged(run):
    solvers = [plugin(f"Faulty:fault=claims_{how}") for how in ("too_low", "below_itself")]
    rows = run([*solvers, plugin("Best")], line("bad"))
    assert list(rows["flag"]) == ["false_bound", "false_bound", ""]
    assert set(rows["status"]) == {"feasible"} and set(rows["reference"]) == {3}


def test_a_route_that_beats_a_stored_value_is_kept_and_flagged(run, monkeypatch):
    stored = {
        "record": Reference(2, "best_known", "a paper"),
        "contradicted": Reference(2, "optimal", "a paper"),
        "matched": Reference(3 + 1e-12, "optimal", "a paper"),
        "missed": Reference(4, "best_known", "a paper"),
    }
    monkeypatch.setattr(plan, "find_reference", lambda instance: stored[instance.name])
    rows = run(plugin("Best"), [line(name, 2 + k / 10) for k, name in enumerate(stored)])
    assert list(rows["flag"]) == ["new_record", "contradiction", "", ""]
    assert list(rows["gap_percent"]) == [-50, -50, 0, 25]
    assert list(rows["reference_kind"]) == [reference.kind for reference in stored.values()]


def test_a_built_in_proof_is_a_reference_and_is_not_made_again(run):
    rows = run(["milp", "nearest"], line("a"), prove=100, out="out")
    assert set(rows["reference_kind"]) == {"optimal"} and set(rows["reference"]) == {3}
    assert proofs_in("out") == []


def test_the_allowance_proves_true_optima_and_keeps_them(run):
    instances = [awkward_instance(seed) for seed in range(12)]
    run("random", instances, prove=600, out="out")
    rows = run("random", instances, out="out")
    assert set(rows["reference_kind"]) == {"optimal"} and set(rows["solver"]) == {"random"}
    assert list(rows["reference"]) == pytest.approx(list(map(brute_force, instances)))
    assert opbench.verify("out")


def test_one_hard_instance_does_not_take_the_allowance(run, monkeypatch):
    # Unlike bnc, milp is sure to find 40 vertices hard, and it needs no compiling.
    monkeypatch.setattr(proving, "SMALL_PROVER", "milp")
    monkeypatch.setattr(proving, "WORTHWHILE_GROWTH", 100)
    [hard] = opbench.generate("kool-dist", 40, count=1)
    [too_large] = opbench.generate("kool-dist", 200, count=1)
    easy = [i.replace(budget=0) for i in opbench.generate("kool-dist", 41, count=5)]
    rows = run("nearest", [hard, too_large, *easy], prove=12, out="out")
    assert list(rows["reference_kind"]) == ["best_in_run"] * 2 + ["optimal"] * 5
    assert len(proofs_in("out")) == 6 and max(limit for _, limit, _ in proofs_in("out")) <= 2


def test_the_allowance_includes_setting_the_prover_up(run, caplog):
    rows = run("nearest", line("a"), prove=0.01)
    assert rows["reference_kind"][0] == "best_in_run" and "ran out before bnc" in caplog.text
