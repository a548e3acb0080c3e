"""Each figure is a function from tables to a `Chart`, which files, pages and notebooks all draw."""
