"""What can be derived from a fold, and how it is put into words. No I/O, and no writes."""
