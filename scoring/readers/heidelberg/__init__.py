"""Heidelberg's exports: XML, .vol and E2E."""
