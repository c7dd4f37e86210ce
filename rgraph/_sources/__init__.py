"""What is behind the adapters: a folder for each system, and what they share."""
