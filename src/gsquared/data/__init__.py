"""The example table."""

from pathlib import Path
from typing import TYPE_CHECKING

from gsquared.system.forking import refuse_if_polars_would_hang

if TYPE_CHECKING:
    import polars as pl

EXAMPLE_PATH = Path(__file__).with_name("seattle_weather.csv")


def example() -> "pl.DataFrame":
    """Daily weather in Seattle, 2012 to 2015.

    Precipitation is in mm, temperatures in degrees Celsius and wind in m/s. The records are those of the
    US National Oceanic and Atmospheric Administration, in the public domain, as prepared by vega-datasets.

    Examples
    --------
    >>> import gsquared as gs
    >>> gs.example().columns
    ['date', 'precipitation', 'temp_max', 'temp_min', 'wind']
    """
    import polars as pl

    refuse_if_polars_would_hang()
    return pl.read_csv(EXAMPLE_PATH, try_parse_dates=True)
