"""From a file to a Table: its format, its dialect, and which rows are samples."""
