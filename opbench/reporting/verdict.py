"""The answer in words: which solver is best, by how much, at what cost and how surely."""

import math

from opbench.reporting import wording
from opbench.reporting.comparison import Comparison, Pair
from opbench.reporting.statistics import fewest_for_a_lead

# Clocks are too noisy to call a smaller ratio of times a difference.
SAME_SPEED = 1.25


def scope(comparison: Comparison) -> str:
    scores = comparison.scores
    parts = [wording.counted(len(scores.solvers), "solver")]
    parts.append(wording.counted(len(scores.instances), "instance"))
    if len(scores.instances):
        sizes = sorted({scores.instances["n"].min(), scores.instances["n"].max()})
        parts[-1] += f" of {' to '.join(f'{n:,}' for n in sizes)} vertices"
    if scores.repeats.max(initial=0) > 1:
        bound = "" if len(set(scores.repeats.flat) - {0}) == 1 else "up to "
        parts.append(f"{bound}{scores.repeats.max()} repeats")
    parts.append(f"up to {wording.duration(scores.record.time_limit)} per solve")
    return ", ".join(parts) + "."


def verdict(comparison: Comparison) -> list[str]:
    """Paragraphs, of which the first is the answer in one sentence."""
    summary = comparison.summary
    if summary.empty:
        return ["This run has no results yet."]
    if not has_routes(comparison):
        return [
            "No solver returned a feasible route.",
            f"{wording.counted(int(summary['failures'].sum()), 'solve')} failed and "
            f"{summary['declined'].sum():,} declined, so there is nothing to rank.",
        ]
    leader = comparison.solvers[0]
    if len(summary) == 1 and set(comparison.instances["reference_kind"]) == {"best_in_run"}:
        [prize] = wording.prizes(summary["mean_prize"])
        answer = f"{leader} collects a mean prize of {prize}, with nothing to compare it to."
        return [answer, _speed(comparison)]
    rivals = [pair for pair in comparison.pairs if pair.ahead == leader]
    runner_up = next((pair for pair in rivals if not pair.identical), None)
    paragraphs = [_answer(comparison, rivals), _quality(comparison, rivals)]
    if runner_up is not None:
        paragraphs.append(_margin(runner_up))
    return [*paragraphs, _speed(comparison)]


def has_routes(comparison: Comparison) -> bool:
    summary = comparison.summary
    return bool((summary["failures"] + summary["declined"] < summary["rows"]).any())


def _answer(comparison: Comparison, rivals: list[Pair]) -> str:
    leader, count = comparison.solvers[0], int(comparison.shared.sum())
    if not rivals:
        best = comparison.summary.iloc[0]
        reached = f"{best['references_reached']:,} of {wording.counted(best['rows'], 'solve')}"
        target = "optimum" if best["optima_known"] == best["rows"] else "reference"
        return f"{leader} reaches the {target} in {reached}."
    equals = [leader, *(pair.behind for pair in rivals if pair.identical)]
    close = [pair.behind for pair in rivals if not pair.identical and not pair.clear]
    names, alone = wording.listed(equals), len(equals) == 1
    where = "this instance" if count == 1 else "every instance"
    if not close:
        if alone:
            return f"{leader} finds the best routes, clearly ahead of {_the_rest(rivals)}."
        return f"{names} tie for the best routes, with equal prizes on {where}."
    if count < (needed := fewest_for_a_lead(math.comb(len(comparison.solvers), 2))):
        return (
            f"{names} {'does' if alone else 'do'} best here, but "
            f"{wording.counted(count, 'instance')} cannot show that this holds in general: "
            f"with {len(comparison.solvers)} solvers that takes at least {needed}."
        )
    return (
        f"{names} {'has' if alone else 'share'} the lowest mean gap, but this run does not "
        f"establish a lead over {wording.listed(close)}."
    )


def _the_rest(rivals: list[Pair]) -> str:
    return rivals[0].behind if len(rivals) == 1 else "every other solver here"


def _quality(comparison: Comparison, rivals: list[Pair]) -> str:
    leader = comparison.solvers[0]
    best = comparison.summary.iloc[0]
    against = wording.measured_against(comparison.instances["reference_kind"])
    low, high = best["gap_low_percent"], best["gap_high_percent"]
    spread = f" (95% interval {wording.interval(low, high)})" if low < high else ""
    shared = any(pair.identical for pair in rivals)
    if not comparison.gaps()[:, 0].any():
        return f"{'They match' if shared else f'{leader} matches'} {against} every time."
    whose = "Their mean gap" if shared else f"The mean gap of {leader}"
    text = f"{whose} is {wording.gap(best['mean_gap_percent'])}%{spread}, "
    text += f"measured against {against}."
    if lost := int(best["failures"] + best["declined"]):
        text += f" That includes {wording.counted(lost, 'solve')} without a route, each at 100%."
    return text


def _margin(pair: Pair) -> str:
    text = f"Next comes {pair.behind}, {wording.gap(pair.lead)} percentage points behind"
    if math.isnan(pair.low):
        return f"{text}."
    return (
        f"{text} (95% interval {wording.interval(pair.low, pair.high)}). "
        f"{pair.ahead} beats it on {wording.counted(pair.wins, 'instance')}, ties on "
        f"{pair.ties:,} and loses on {pair.losses:,} "
        f"(corrected p {'' if pair.p_holm < 0.001 else '= '}{wording.p_value(pair.p_holm)})."
    )


def _speed(comparison: Comparison) -> str:
    summary, (leader, *others) = comparison.summary, comparison.solvers
    seconds = summary["mean_seconds"]
    if not seconds[leader] > 0:
        return f"No solve time is known for {leader}."
    text = f"{leader} takes {_time(comparison, leader)} per instance"
    # A solver that fails or declines at once is not fast.
    sound = seconds[(seconds > 0) & (summary["failures"] + summary["declined"] == 0)]
    if others and others[0] in sound.index:
        relative = _relative(seconds[others[0]] / seconds[leader])
        text += f"; {others[0]} {relative}, at {_time(comparison, others[0])}"
    fastest = str(sound.idxmin()) if len(sound) else leader
    if fastest not in others[:1] and seconds[fastest] * SAME_SPEED < seconds[leader]:
        among = "" if seconds[fastest] == seconds.min() else " that always answers"
        gap = wording.gap(summary["mean_gap_percent"][fastest])
        text += f". The fastest{among} is {fastest}, at {_time(comparison, fastest)}"
        text += f", with a gap of {gap}%"
    return f"{text}."


def _time(comparison: Comparison, solver: str) -> str:
    summary = comparison.summary
    kinds = {"batched_rows": "in batches", "self_reported_rows": "self-reported"}
    remarks = [words for column, words in kinds.items() if summary[column][solver]]
    time = wording.duration(summary["mean_seconds"][solver])
    return f"{time} ({', '.join(remarks)})" if remarks else time


def _relative(times: float) -> str:
    if 1 / SAME_SPEED < times < SAME_SPEED:
        return "is about as fast"
    factor = wording.significant(max(times, 1 / times), 2)
    return f"takes {factor} times as long" if times > 1 else f"is {factor} times as fast"
