from typing import Annotated

import numpy as np
import typer
from typer.testing import CliRunner

from gsquared.cli.file_options import FileOptions
from gsquared.cli.option_groups import with_options


def test_options_reach_the_reader(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('id,"mass, dry",size,arm,other\n1,-9,big,1,5\n2,2.5,small,-9,3\n3,1.5,big,2,4\n')
    app, tables = typer.Typer(), []

    @app.command()
    @with_options
    def show(file: str, options: FileOptions, keep: Annotated[str, typer.Option()] = "id"):
        """Show a table."""
        tables.append(options.column_options().load(file, keep=[keep]))

    arguments = ["--columns", "mass, dry,size, a*", "--missing", "mass, dry=-9", "--header"]
    arguments += ["--type", "size=small<big", "--type", "arm=category"]
    CliRunner().invoke(app, [str(path), *arguments], catch_exceptions=False)
    (table,) = tables
    assert table.names == ["id", "mass, dry", "size", "arm"]
    assert [column.labels for column in table.columns[2:]] == [("small", "big"), ("-9", "1", "2")]
    np.testing.assert_array_equal(table.values[1], [np.nan, 2.5, 1.5])
    path.write_text("probe,gene,a,b,c,d,e,f,g\np1,ACT,1,2,3,4,2,-999,1\np2,MYC,5,3,3,1,2,4,2\n")
    arguments = ["--transpose", "--names-from", "gene", "--keep-codes", "--keep", "ACT"]
    CliRunner().invoke(app, [str(path), *arguments], catch_exceptions=False)
    assert (tables[1].names, tables[1].values.min()) == (["ACT", "MYC"], -999)
    assert "Show a table" in CliRunner().invoke(app, ["--help"]).output
