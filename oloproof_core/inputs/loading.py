"""`load_dataset`: choose a reader, and check every row that it yields."""

from collections.abc import Mapping
from typing import Any

from oloproof_core.contracts.options import Options, located, mapping
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry
from oloproof_core.extensions.building import build
from oloproof_core.inputs.dataset import Dataset, Suite
from oloproof_core.inputs.reader import DatasetReader, MalformedRow, Source

_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "csv"}


class DatasetSpec(Options):
    """How a dataset is read, whatever its format."""

    path: Any
    format: str | None = None
    fields: dict[str, Any] | None = None
    """Where to find each part of a row."""
    encoding: str = "utf-8"
    skip_malformed: bool = False
    """Count malformed rows and go on, in place of refusing the first."""


def load_dataset(
    source: Any,
    format: str | None = None,
    fields: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    *,
    skip_malformed: bool = False,
    **options: Any,
) -> Dataset:
    """Read and check a suite of cases from a path or from a list of rows.

    `format` names a reader, and defaults to the file's suffix. `fields` maps the source's
    columns, as in `{"id": "question_id", "input": ["turns"]}`. Other options go to the reader.
    """
    given = {"format": format, "fields": fields, "encoding": encoding}
    return as_suite(options | given | {"path": source, "skip_malformed": skip_malformed})


def as_suite(spec: Any) -> Suite:
    """From a Dataset, a path, a list of rows, or `{path:, format:, ...}` as in oloproof.yaml."""
    if isinstance(spec, Suite):
        return spec
    options = mapping(spec) if isinstance(spec, Mapping) else {"path": spec}
    with located("dataset"):
        own = {key: options.pop(key) for key in DatasetSpec.model_fields.keys() & options.keys()}
        asked = DatasetSpec(**own)
    opened = Source(asked.path, asked.fields or {}, asked.encoding, asked.skip_malformed)
    format = asked.format
    format = format or (_SUFFIXES.get(opened.path.suffix.lower()) if opened.path else "jsonl")
    if format is None:
        raise ConfigError(f"{opened.name}: cannot tell its format from its name. {_formats()}")
    reader = build("dataset_readers", DatasetReader, {**options, "type": format})
    dataset = Suite(opened.name, type(reader).__module__.partition(".")[0])
    try:
        for where, row in reader.read(opened):
            try:
                dataset.add(row, where)
            except ConfigError as error:
                opened.reject(where, str(error))
    except MalformedRow as error:
        skip = "To pass over malformed rows, set `skip_malformed`."
        raise ConfigError(f"{error} {_formats(format) if error.first else skip}") from None
    dataset.notes = tuple(f"{what}: {count}" for what, count in opened.counts.items() if count)
    if opened.first_skipped:
        dataset.notes += (f"first skipped, {opened.first_skipped}",)
    if not len(dataset):
        advice = "Check the options that leave them out." if dataset.notes else "Add cases to it."
        found = f" ({'; '.join(dataset.notes)})" if dataset.notes else ""
        raise ConfigError(f"{opened.name}: no rows{found}. {advice} {_formats(format)}")
    return dataset


def _formats(tried: str | None = None) -> str:
    names = ", ".join(offer.extension.name for offer in registry.offers("dataset_readers"))
    lead = f'It was read as "{tried}"; for another format, set' if tried else "Set"
    return f"{lead} `format` to one of the installed formats: {names}."
