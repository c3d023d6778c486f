# Hand signs alone, before one depth sensor or two. No other stage runs.
camera:
hands:
