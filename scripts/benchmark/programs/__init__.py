"""Programs that run as a contender's process. They import little, so as to start quickly."""
