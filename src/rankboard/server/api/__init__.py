"""From a path, a query and a body to a request, and from its answer to a reply."""
