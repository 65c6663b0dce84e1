version: 1
rules:
  - {id: right-calls, metric: tool_calls_match, min: 0.90}
  - {id: right-state, metric: state_matches, min: 0.90}
