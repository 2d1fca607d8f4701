# The NHANES I Epidemiologic Follow-up Study (US public-use data), as in Hernán and Robins,
# Causal Inference: What If. The columns come from the causaldata package. docs/nhefs.md is about it.
name: Quitting smoking and weight gain
graph: qsmk -> gain; qsmk <-> gain
covariates: [sex, race, age, education, smokeintensity, smokeyrs, exercise, active, wt71]
data: nhefs.csv
columns: {gain: wt82_71}
missing: drop
variables:
  gain: {range: [-50, 50]}
parameters: {Gamma: 1.5}
scenarios:
  worst case: []
  bounded bias:
    - MSM(qsmk, gain, Gamma)
  no bias:
    - MSM(qsmk, gain, 1)
query:
  ate: ATE(qsmk, gain)
expect:
  - ate[no bias].lower > 3
  - ate[no bias].upper < 3.8
  - ate[bounded bias].lower > 0
