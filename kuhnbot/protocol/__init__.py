"""The course server's protocol, shared by the client and the server."""
