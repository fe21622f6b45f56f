"""`edgecache draw`: an HTTP API for a model, and a page that classifies a sketch as it is drawn."""
