"""Episodes that were recorded elsewhere: reading them, cutting clips from them, and seeing their videos."""
