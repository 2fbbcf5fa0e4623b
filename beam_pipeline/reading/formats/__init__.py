"""One module a file format. Each turns a file into rows of named cells."""
