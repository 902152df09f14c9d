"""Pictures and pages. Figures are drawn with matplotlib, and pages are single HTML files."""
