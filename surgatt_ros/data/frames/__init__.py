"""Pictures, from a camera's message, a video or a folder."""
