"""Spec formats, one module each, and the criteria that a pull request takes from them."""
