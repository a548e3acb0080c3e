"""From settings to finished runs: grids, jobs, and the threads or cluster that train them."""
