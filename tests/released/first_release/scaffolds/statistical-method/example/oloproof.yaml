version: 1
dataset: cases.jsonl
policy: release.yaml
evaluators:
  - {type: contains, criterion: good}
