"""Reading what users write: text, JSON, CSV and YAML files, and the datasets in them."""
