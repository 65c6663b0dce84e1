version: 1
rules:
  - {id: floor, metric: good, min: 0.5}
methods: {rate: old_statistical_method}
