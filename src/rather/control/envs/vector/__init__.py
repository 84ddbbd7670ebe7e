"""Copies of an environment that step together: in this process, in EnvPool, or on Ray."""
