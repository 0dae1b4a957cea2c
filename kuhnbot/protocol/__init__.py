"""The course server's protocol, for both our client and our server."""
