"""Views of taught objects, their cues, and naming by them."""
