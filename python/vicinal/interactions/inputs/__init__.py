"""The parts of a study file that point at data: tables, pairs and sets of proteins."""
