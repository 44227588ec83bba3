"""Local folders and files, served on loopback for as long as a check lasts."""
