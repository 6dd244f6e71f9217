"""Checks against heavy outside programs. `make test-consumers` installs those, and runs these."""

import os
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def require():
    """Skip a test whose package is not installed. In CI, fail it."""

    def check(package):
        if find_spec(package) is None:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"{package} is not installed. Run `make test-consumers`.")

    return check
