"""Creates through gh: reading its command line, a file per kind of object, and the reads that find them."""
