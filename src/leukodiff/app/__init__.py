"""The whole day's work in the browser: the review server, grown by new specimens, live counts and the laboratory."""
