"""The server's web pages: standings and replays for everyone, and the teacher's controls."""
