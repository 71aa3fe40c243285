"""JavaScript, with TypeScript and TSX as its dialects."""
