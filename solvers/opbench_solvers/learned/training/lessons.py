"""One round's batches: fresh instances, the teacher's routes, and siblings from the replay."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path

import torch
from torch import Tensor

from opbench_solvers.learned.decoding import Decoder
from opbench_solvers.learned.states import Problems, States, take
from opbench_solvers.learned.training import curriculum, teacher
from opbench_solvers.learned.training.examples import (
    Batch,
    Examples,
    batches,
    cut_routes,
    with_children,
)
from opbench_solvers.learned.training.learner import Learner
from opbench_solvers.learned.weights import read_tensors, write_tensors

SLOTS_PER_BATCH = {"cpu": 1 << 12, "cuda": 1 << 16}
REPLAY_ROUNDS = 12
# In a round that trains Q, the shares of all states that may get children, and that are imitated.
PARENT_SHARE = 0.2
IMITATED_SHARE = 0.3


@dataclass
class Lessons:
    learner: Learner
    replay_folder: Path
    label_folder: Path | None
    jobs: int
    clock: Callable[[], float] = time.perf_counter
    borrowed_seconds: float = 0.0
    """What the labels taken from `label_folder` cost when they were made."""
    _problems: dict[int, Problems] = field(default_factory=dict)

    def batches(self, number: int, with_q: bool) -> list[Batch]:
        device, problems = self.learner.device, self._problems_of(number)
        seed = curriculum.training_seed(self.learner.plan.seed, number)
        # The CPU's generator reads only 32 bits of its seed.
        rng = torch.Generator(device).manual_seed(seed % (2**32 - 1_000_003))
        routes = self._routes(problems, seed)
        examples = cut_routes(problems, routes, rng)
        if with_q:
            lots = torch.rand(len(examples.problem), generator=rng, device=device)
            kept = self._siblings(problems, take(examples, lots < PARENT_SHARE))
            sources = [(problems, take(examples, lots > 1 - IMITATED_SHARE)), (problems, kept)]
        else:
            kept, sources = cut_routes(problems, routes, rng), [(problems, examples)]
        write_tensors(self._replay_file(number), vars(kept))
        sources += self._replayed(number, 2 if with_q else 1, rng)
        slots = SLOTS_PER_BATCH[device.type]
        pool = [batch for source in sources for batch in batches(*source, slots, rng)]
        return [pool[i] for i in torch.randperm(len(pool), generator=rng, device=device).tolist()]

    def forget(self, next_round: int) -> None:
        """Drop what no later round can replay."""
        self._replay_file(next_round - REPLAY_ROUNDS - 1).unlink(missing_ok=True)
        self._problems = {k: v for k, v in self._problems.items() if self._replay_file(k).exists()}

    def _problems_of(self, number: int) -> Problems:
        if number not in self._problems:
            plan = self.learner.plan
            seed = curriculum.training_seed(plan.seed, number)
            forms = curriculum.draw(plan.strands, seed, plan.round_size)
            self._problems[number] = Problems.of(forms, self.learner.device)
        return self._problems[number]

    def _routes(self, problems: Problems, seed: int) -> Tensor:
        plan = self.learner.plan
        if plan.teacher == "beam":
            return teacher.beam_ranks(self.learner.target_policy(problems), plan.learns_q)
        if self.label_folder is None:
            return teacher.search_ranks(problems, problems.start(), self.jobs)
        key = sha256(repr((plan.strands, plan.round_size, seed)).encode()).hexdigest()[:16]
        path = self.label_folder / f"{key}.safetensors"
        if path.exists():
            tensors, facts = read_tensors(path, self.learner.device)
            self.borrowed_seconds += facts["seconds"]
            return tensors["ranks"].int()
        started = self.clock()
        ranks = teacher.search_ranks(problems, problems.start(), self.jobs)
        write_tensors(path, {"ranks": ranks.short()}, seconds=self.clock() - started)
        return ranks

    def _siblings(self, problems: Problems, parents: Examples) -> Examples:
        by_teacher = self.learner.plan.returns == "teacher"
        policy = self.learner.target_policy(problems)
        return with_children(policy, parents, partial(self._finish, problems), by_teacher)

    def _finish(self, problems: Problems, children: States) -> Examples:
        returns, ranks = self.learner.plan.returns, torch.zeros_like(children.order)
        value = torch.full_like(children.left, torch.nan).float()
        if returns == "teacher":
            ranks = teacher.search_ranks(problems, children, self.jobs)
            value = teacher.prize_of(problems, children, ranks)
        elif returns == "rollout" and len(children):
            decoder = Decoder(self.learner.target_policy(problems), uses_q=False)
            value = (decoder.roll_out(children) - children.collected).float()
        return Examples.of(children, ranks, value, is_child=True)

    def _replayed(
        self, number: int, count: int, rng: torch.Generator
    ) -> list[tuple[Problems, Examples]]:
        stored = [k for k in range(number - REPLAY_ROUNDS, number) if self._replay_file(k).exists()]
        order = torch.randperm(len(stored), generator=rng, device=rng.device).tolist()
        return [
            (self._problems_of(k), Examples(**read_tensors(self._replay_file(k), rng.device)[0]))
            for k in (stored[i] for i in order[:count])
        ]

    def _replay_file(self, number: int) -> Path:
        return self.replay_folder / f"{number}.safetensors"
