version: 1
dataset: cases.jsonl
policy: release.yaml
system: {type: old_system, greeting: "Hello."}
evaluators:
  - {type: contains, criterion: good, field: answer, text: "Hello."}
