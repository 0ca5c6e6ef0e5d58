import zlib

import numpy as np
import pytest

from goldref import _native


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="how many seeds each randomised test runs with")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("seeds")))


@pytest.fixture
def random(request, seed):
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiers():
    """A function that tells how many elements each slower tier has taken since the test began."""
    before = _native.tier_counts()
    return lambda: {tier: count - before[tier] for tier, count in _native.tier_counts().items()}
