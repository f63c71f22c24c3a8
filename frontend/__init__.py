"""Pages: views, templates, figures and the viewer."""
