evaluator_id: judge_ad1e775bf417
criterion: helpful
by: script
created: '2026-12-26T09:48:14.649109+00:00'
labelled_by:
- script
systems:
- shop (1)
table:
  fail:
    fail: 8
  pass:
    pass: 16
