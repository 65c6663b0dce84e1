version: 1
rules:
  - {id: floor, metric: good, min: 0.5}
