"""The examiner: names findings, traces layers and outlines fluid, whichever model scores."""
