"""What any layer may use: quoting for messages, safe writes, and optional packages."""
