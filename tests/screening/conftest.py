import pytest


@pytest.fixture(scope="module")
def small_tiles():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gsquared.screening.tiles._SHORTEST_NANOSECONDS", 1)
        patch.setattr("gsquared.screening.tiles._WIDE_ENOUGH", 8)
        yield patch
