"""Whether the architecture decision records are well formed, and the change follows them."""
