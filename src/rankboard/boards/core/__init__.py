"""What every feature uses: requests, the session, a board's state, commits and jobs."""
