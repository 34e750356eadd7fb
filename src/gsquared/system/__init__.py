"""The process and its surroundings: its share of the machine, signals and forks."""
