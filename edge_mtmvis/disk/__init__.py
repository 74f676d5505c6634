"""Writing files so that a crash or another writer loses nothing."""
