"""The update rules, their settings, and users' own rules."""
