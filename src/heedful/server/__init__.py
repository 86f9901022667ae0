"""The HTTP server: its own routes, Perspective's and OpenAI's."""
