# The JOBS II trial of job-search training (Vinokur and Schul 1997), dichotomised.
# Training is randomised, but the mediator shares causes with the outcome.
name: Job-search training and employment
graph: Trained -> Confident -> Employed; Trained -> Employed; Confident <-> Employed
data:
  - {Trained: 0, Confident: 0, Employed: 0, count: 98}
  - {Trained: 0, Confident: 0, Employed: 1, count: 32}
  - {Trained: 0, Confident: 1, Employed: 0, count: 115}
  - {Trained: 0, Confident: 1, Employed: 1, count: 54}
  - {Trained: 1, Confident: 0, Employed: 0, count: 144}
  - {Trained: 1, Confident: 0, Employed: 1, count: 70}
  - {Trained: 1, Confident: 1, Employed: 0, count: 249}
  - {Trained: 1, Confident: 1, Employed: 1, count: 137}
query:
  total: ATE(Trained, Employed)
  direct: NDE(Trained, Confident, Employed)
  indirect: TIE(Trained, Confident, Employed)
expect:
  - total.lower = 0.0574
  - total.upper = 0.0574
