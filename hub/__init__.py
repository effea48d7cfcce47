"""Getting a checkpoint to people: the default one, publishing, export, the command line and the web demo."""
