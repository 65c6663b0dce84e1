evaluator_id: judge_d666f56e0b86
criterion: resolved
by: script
created: '2026-12-26T09:48:16.996303+00:00'
labelled_by:
- script
systems:
- recording (as read)
table:
  fail:
    fail: 8
  pass:
    pass: 16
