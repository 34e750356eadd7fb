import pytest

from gsquared.io.reading import read_table


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table [1].txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: read_table(saved(content), **options).to_dict(as_series=False)


@pytest.fixture
def column(read):
    """Read cells as one column of a tab-separated file."""

    def read_column(cells, **options):
        return read("k\tv\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)), **options)["v"]

    return read_column
