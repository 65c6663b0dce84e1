version: 1
dataset: cases.jsonl
policy: release.yaml
evaluators:
  - {type: old_evaluator, criterion: old_evaluator, limit: 20}
