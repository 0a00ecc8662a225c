"""A wrapper around a program that reads a file and prints a route."""

import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import opbench

PROGRAM = Path(__file__).with_name("program.py")


@dataclass
class External(opbench.Solver):
    """Runs program.py, which stands for a solver written in any language."""

    program: Path = PROGRAM

    def setup(self, context: opbench.Context) -> None:
        if not self.program.is_file():
            raise opbench.InputError(f"there is no program at {self.program}")

    def provenance(self) -> dict[str, str | float]:
        return {"program_sha256": hashlib.sha256(self.program.read_bytes()).hexdigest()}

    def unsupported(self, instance: opbench.Instance) -> str | None:
        return None if instance.closed else "the program makes only closed tours"

    def solve(self, instance: opbench.Instance, context: opbench.Context) -> opbench.Solution:
        problem = {
            "costs": instance.costs.tolist(),
            "limit": instance.cost_limit,
            "depot": instance.start,
        }
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "problem.json")
            file.write_text(json.dumps(problem))
            # Standard error goes to the run's log, and the runner ends a program that overruns.
            printed = subprocess.check_output([sys.executable, "-I", "-S", self.program, file])
        answer = json.loads(printed)
        return opbench.Solution(answer["tour"], seconds=answer["seconds"])
