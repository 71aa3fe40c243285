"""Checklists for plans, as data: the format in `format`, and one YAML file for each that ships."""
