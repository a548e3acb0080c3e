"""Every key: its name, type, default, check and help."""
