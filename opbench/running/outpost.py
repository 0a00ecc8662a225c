"""The part of a run that lives in a Dask worker: supervisors, kept warm between its calls."""

import threading
from typing import NamedTuple

from distributed import get_worker

from opbench.running.cell import Outcome, Task
from opbench.running.link import Stopped
from opbench.running.protocol import Description, SetupFailure
from opbench.running.supervisor import Assignment, Supervisor

# A run that was killed never dismisses its workers.
IDLE_SECONDS = 30.0


class Delivery(NamedTuple):
    started: Description | SetupFailure
    outcomes: list[Outcome]
    left: list[Task]


class _Post:
    """A supervisor that gives up as soon as nobody waits for the Dask call that it serves."""

    def __init__(self, run: str, assignment: Assignment) -> None:
        self.run, self.assignment = run, assignment
        self.supervisor = Supervisor(assignment, lambda: self._call.state == "cancelled")

    def take_call(self) -> None:
        worker = get_worker()
        self._call = worker.state.tasks[worker.get_current_task()]


_idle: dict[_Post, threading.Timer] = {}
_lock = threading.Lock()


def solve_here(
    run: str, assignment: Assignment, expected: Description | None, tasks: list[Task]
) -> Delivery:
    post = _take_idle(run, assignment) or _Post(run, assignment)
    post.take_call()
    outcomes: list[Outcome] = []
    try:
        started = post.supervisor.start(lane=threading.get_native_id())
        if isinstance(started, Description) and expected and started.is_same_solver(expected):
            tasks = post.supervisor.solve(tasks, outcomes.extend)
    except Stopped:
        post.supervisor.close()
        return Delivery(SetupFailure("the call was cancelled"), [], tasks)
    except BaseException:
        post.supervisor.close()
        raise
    _rest(post)
    return Delivery(started, outcomes, tasks)


def dismiss(run: str) -> None:
    for post in list(_idle):
        if post.run == run:
            _retire(post)


def _take_idle(run: str, assignment: Assignment) -> _Post | None:
    with _lock:
        for post in _idle:
            if post.run == run and post.assignment == assignment:
                _idle.pop(post).cancel()
                return post
    return None


def _rest(post: _Post) -> None:
    timer = threading.Timer(IDLE_SECONDS, _retire, [post])
    timer.daemon = True
    with _lock:
        _idle[post] = timer
    timer.start()


def _retire(post: _Post) -> None:
    with _lock:
        timer = _idle.pop(post, None)
    if timer:
        timer.cancel()
        post.supervisor.close()
