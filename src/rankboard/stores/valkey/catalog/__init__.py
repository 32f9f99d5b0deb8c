"""What lies in the store's own slot: the list of boards, and the queues of jobs."""
