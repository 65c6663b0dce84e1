# No system: what is judged is the log itself. Its conversations are invented.
version: 1
dataset:
  path: log.jsonl
  format: chat
  sample: 60
  redact: [email, phone, card, iban]
evaluators: [task_success]
# For a real model: {provider: openai_compatible, base_url: ..., model: ...}
judge_defaults: {provider: {fake: "stand_in:reply"}, model: stand-in}
