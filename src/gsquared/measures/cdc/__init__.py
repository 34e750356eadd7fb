"""The Copula Dependence Coefficient."""
