version: 1
rules:
  - {id: floor, metric: old_evaluator, min: 0.5}
