"""Score labelled folders, and report how well the model did."""
