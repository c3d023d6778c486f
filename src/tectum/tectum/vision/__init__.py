"""Regions, detection, context, tracking, recognition and hands, a folder each."""
