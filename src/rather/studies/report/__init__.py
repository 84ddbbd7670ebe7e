"""A run or a study as one HTML file, with its tables in CSV and Markdown."""
