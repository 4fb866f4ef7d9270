"""What the ksweep binary runs in the user's interpreter. It carries this package as a zip file."""
