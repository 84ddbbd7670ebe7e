"""Many runs: grids, statistics, tuning, Ray and reports."""
