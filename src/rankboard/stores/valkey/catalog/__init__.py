"""The list of boards and the job queues, which share a Cluster slot of their own."""
