"""GuCNet's guides, and the features that its head trains on."""
