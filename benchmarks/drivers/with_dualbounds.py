"""Prints dualbounds' 95% interval for each CSV file. The arguments are a study, then the files."""

import json
import sys

import numpy as np
import pandas
from dualbounds.generic import DualBounds
from dualbounds.iv import DualIVBounds
from dualbounds.lee import LeeDualBounds

study, *files = sys.argv[1:]
for file in files:
    np.random.seed(0)
    rows = pandas.read_csv(file)
    shared = {"outcome": rows.Y.fillna(0), "covariates": rows.filter(regex="^w")}
    trial = {"treatment": rows.X, "propensities": np.full(len(rows), 0.5), **shared}
    if study == "gainers":
        bounds, extent = DualBounds(lambda y0, y1, x: y1 > y0, **trial), (0, 1)
    elif study == "dropouts":
        bounds, extent = LeeDualBounds(selections=rows.S, **trial), (-np.inf, np.inf)
    else:
        design = {"instrument": rows.Z, "exposure": rows.X, "suppress_iv_warning": True, **shared}
        bounds, extent = DualIVBounds(f=lambda w0, w1, y0, y1, x: y1 - y0, **design), (-1, 1)
    lower, upper = np.clip(bounds.fit(verbose=False).cis, *extent)
    print(json.dumps({"ci_lower": lower, "ci_upper": upper}))
