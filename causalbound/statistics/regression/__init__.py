"""Each unit's law given its covariates, from regressions on the other folds.

This is the only package that imports scikit-learn.
"""
