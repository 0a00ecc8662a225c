"""What a run's report holds, in the order in which it is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from opbench.reporting import anytime, dataset_tables, figures, quality_tables, run_tables, wording
from opbench.reporting.comparison import Comparison
from opbench.reporting.document import Block, Picture, Section
from opbench.reporting.style import Look, figure_style
from opbench.reporting.verdict import has_routes

MOST_NAMED_DATASETS = 3


@dataclass(frozen=True)
class Contents:
    title: str
    headline: Picture | None
    sections: list[Section]
    closing: Section


def contents(comparison: Comparison, looks: Mapping[str, Look]) -> Contents:
    scores = comparison.scores
    closing = Section("Reproduce", list(run_tables.reproduction(scores.record)))
    if not comparison.solvers:
        return Contents("An empty run", None, [], closing)
    parts: dict[str, Iterable[Block]] = {
        "Summary": [
            quality_tables.summary_table(comparison),
            *quality_tables.accepted_table(comparison),
            *quality_tables.coverage_table(comparison),
        ],
        "Flags": run_tables.flag_table(scores),
        "Failures": run_tables.trouble_table(scores),
    }
    headline = None
    with figure_style():
        if has_routes(comparison):
            headline = next(figures.gap_against_time(comparison, looks), None)
            parts |= _analysis(comparison, looks)
        sections = [Section(title, list(blocks)) for title, blocks in parts.items()]
    datasets = wording.listed(scores.instances["dataset"].unique(), MOST_NAMED_DATASETS)
    title = f"Results on {datasets}" if datasets else "Results"
    return Contents(title, headline, [part for part in sections if part.blocks], closing)


def _analysis(comparison: Comparison, looks: Mapping[str, Look]) -> dict[str, Iterable[Block]]:
    steps = anytime.improvement_steps(comparison.scores)
    integrals = comparison.select(anytime.primal_integrals(comparison.scores, steps)).mean(axis=0)
    return {
        "Published figures": dataset_tables.published_tables(comparison.scores),
        "Paired comparisons": quality_tables.pair_tables(comparison) if comparison.pairs else [],
        "Quality": [
            *figures.gap_distribution(comparison, looks),
            *figures.quality_profile(comparison, looks),
        ],
        "Time": [
            run_tables.time_table(comparison, integrals),
            *figures.anytime_curves(comparison.timed(), looks, steps),
            *figures.time_profile(comparison.timed(), looks, steps),
        ],
        "By size": figures.scaling(comparison, looks),
        "By dataset": dataset_tables.breakdown_tables(comparison),
    }
