"""Estimates and confidence limits for a query's bounds, from one score for each unit.

Any multipliers of a query's LP give a term that is a valid bound whatever the data are. A model
of the other folds chooses them, and the units as observed evaluate them:

    score = bound(p) + gradient(p) . (the unit's cell - p)

where p is the fitted law of the variables given the unit's covariates. The rest is the statistics
of a mean (Ji, Lei and Spector 2023). docs/samples.md has the method.

    population -> folds -> laws -> multipliers -> scores -> moments -> ends
"""
