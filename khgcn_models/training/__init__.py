"""Everything that makes a bundle. Needs the `train` extra."""
