"""What `import gradrace` offers. The command line is built on the same functions."""
