version: 1
dataset: cases.jsonl
policy: release.yaml
system: {callable: "app:bot"}
evaluators:
  - {callable: "app:cites_a_page"}
