"""Which jobs a run consists of, and its record. All of this imports quickly, so that `status` is quick."""
