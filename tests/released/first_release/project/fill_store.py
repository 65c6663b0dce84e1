"""How the store, and the files beside it, were made."""

import csv
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import shop

from oloproof import evaluate, load_run


def oloproof(line):
    subprocess.run([Path(sys.executable).with_name("oloproof"), *line.split()], check=True)


def fill_in(run, criterion, file):
    oloproof(f"labels export {run.id} --criterion {criterion} --sample 24 --out {file}")
    with open(file, encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    with open(file, "w", encoding="utf-8", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            is_lost = int(row["case_id"].split("_")[1]) % 3 == 0
            writer.writerow(row | {"label": "fail" if is_lost else "pass"})


runs = {"baseline": evaluate(**shop.BASELINE), "logged": evaluate(**shop.logged())}
for name, criterion in (("baseline", "helpful"), ("logged", "resolved")):
    fill_in(runs[name], criterion, f"{name}.csv")
    oloproof(f"labels import {name}.csv --by script")
    oloproof(f"evaluators validate {criterion} --by script --out {criterion}.validation.yaml")
fill_in(runs["logged"], "last_answer", "waiting.csv")
runs["unfinished"] = evaluate(**shop.UNFINISHED, max_judge_calls=5)

stored = {name: {"id": run.id, "read": shop.read(load_run(run.id))} for name, run in runs.items()}
Path("stored.json").write_text(json.dumps(stored, indent=1) + "\n")
db = sqlite3.connect(".oloproof/store.sqlite3")
(version,) = db.execute("PRAGMA user_version").fetchone()
lines = [*db.iterdump(), f"PRAGMA user_version = {version};\n"]
Path("store.sql").write_text("\n".join(lines), encoding="utf-8")
