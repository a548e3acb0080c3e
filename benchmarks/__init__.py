"""`make bench`: gradrace beside its peers. docs/performance.md gives the method."""
