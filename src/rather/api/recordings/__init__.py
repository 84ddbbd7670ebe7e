"""Teaching a reward on recordings, and scoring recordings by one."""
