import pytest

import opbench


@pytest.mark.parametrize("name", ["insertion:tries=3", "external"])
def test_solver_conforms(name):
    opbench.check_solver(name, time_limit=5)
