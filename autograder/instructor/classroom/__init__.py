"""Building the edition that an instructor hands to students. It is no part of that edition."""
