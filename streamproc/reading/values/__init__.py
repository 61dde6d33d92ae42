"""What the cells of a row mean: ids, times, durations and zones."""
