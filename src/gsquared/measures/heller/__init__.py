"""The mean score over grids of the ranks, after Heller et al. (2016)."""
