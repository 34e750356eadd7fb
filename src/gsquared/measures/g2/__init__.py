"""G-squared: Wang, Jiang and Liu, Biometrika 104(1), 2017."""
