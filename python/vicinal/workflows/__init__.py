"""Each whole job as one function, from files to files."""
