"""All that is particular to a family of environments. No environment is named anywhere else."""
