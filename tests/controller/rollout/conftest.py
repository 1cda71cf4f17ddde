import pytest

from tests.controller.rollout.world import deployed


@pytest.fixture
def world():
    return deployed()
