"""Prints DoubleML's 95% interval for each CSV file. The arguments are a learner, then the files."""

import json
import sys

import numpy as np
import pandas
from doubleml import DoubleMLData, DoubleMLIRM
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

learner, *files = sys.argv[1:]
models = {
    "linear": (Ridge(), LogisticRegression()),
    "boosting": (
        HistGradientBoostingRegressor(early_stopping=True),
        HistGradientBoostingClassifier(early_stopping=True),
    ),
}[learner]
for file in files:
    np.random.seed(0)
    effect = DoubleMLIRM(DoubleMLData(pandas.read_csv(file), "Y", "X"), *models)
    lower, upper = effect.fit().confint().iloc[0]
    print(json.dumps({"ci_lower": lower, "ci_upper": upper}))
