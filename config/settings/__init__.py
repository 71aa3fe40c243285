"""Operator settings. They come from the environment alone, in one group for each part of the product."""
