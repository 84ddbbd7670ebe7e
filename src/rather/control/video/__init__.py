"""Films what raters are shown: by replaying episodes in a process of its own, or as the only copy plays."""
