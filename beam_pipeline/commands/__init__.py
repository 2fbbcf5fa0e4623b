"""The commands. Each imports its work only when it is called, so that `--help` is quick."""
