"""Files of boxes, true or detected, as the field's tools write them."""
