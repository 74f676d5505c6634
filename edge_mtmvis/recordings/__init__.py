"""Reading users' files into recordings and labelled windows."""
