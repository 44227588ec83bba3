"""Running pages in Chromium, which fetches nothing itself: whoever asks for a page answers its requests."""
