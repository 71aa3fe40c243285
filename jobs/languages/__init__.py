"""What is known about each programming language, behind one interface: `base.Language`."""
