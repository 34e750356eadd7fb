"""G-squared's test for the pairs whose ties rule out its table. It needs no simulation."""
