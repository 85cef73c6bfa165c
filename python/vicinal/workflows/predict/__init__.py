"""From a study's files to a run folder, and the questions that can be put to one."""
